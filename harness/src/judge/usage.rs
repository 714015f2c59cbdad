//! Shows the rules what a server's processes hold.

use super::Judge;
use super::effect::Usage;

impl Judge {
    pub(crate) fn measured(&mut self, usage: Usage) {
        self.observe(|observer, conn, verdicts| observer.measured(usage, conn, verdicts));
    }
}
