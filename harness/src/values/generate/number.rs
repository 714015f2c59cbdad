//! Numbers within bounds.

use fastrand::Rng;
use serde_json::Value;

use super::constraints::Constraints;
use super::hints::Purpose;

/// Past this, programs disagree on what a JSON integer means.
const LARGEST_EXACT: f64 = 9_007_199_254_740_991.0;
/// Above any process id that a system gives out.
pub(super) const NO_PROCESS: f64 = 2_000_000_001.0;
const MOST_PLAIN_EFFORT: f64 = 2.0;
#[rustfmt::skip]
const EDGES: &[f64] = &[
    0.0, 0.0, 0.0, 1.0, -1.0, 2.0, 10.0, 100.0, 255.0, 256.0, 1000.0, 65_536.0, 2_147_483_647.0,
    2_147_483_648.0, -2_147_483_649.0, 4_294_967_296.0, LARGEST_EXACT, -LARGEST_EXACT, 0.5, -0.1,
    1e-9, 1e308, -1e308,
];

/// The numbers allowed, with both ends included.
pub(super) struct Range {
    least: f64,
    most: f64,
    step: Option<f64>,
}

impl Range {
    pub(super) fn new(constraints: &Constraints, integer: bool) -> Self {
        let step = match constraints.numbers("multipleOf").find(|step| *step > 0.0) {
            Some(step) if integer => {
                (1..=1000).map(|times| tidy(step * f64::from(times))).find(|it| it.fract() == 0.0)
            }
            step => step,
        };
        let step = step.or(integer.then_some(1.0));
        let limit = if integer { LARGEST_EXACT } else { f64::MAX };
        let mut least = constraints.numbers("minimum").fold(-limit, f64::max);
        let mut most = constraints.numbers("maximum").fold(limit, f64::min);
        // Draft 4 makes a bound exclusive with a flag beside it.
        let open = |keyword, bound| {
            let flagged = constraints.all(keyword).any(|flag| flag == true);
            constraints.numbers(keyword).chain(flagged.then_some(bound))
        };
        let above = open("exclusiveMinimum", least).fold(f64::NEG_INFINITY, f64::max);
        let below = open("exclusiveMaximum", most).fold(f64::INFINITY, f64::min);
        let width = most.min(below) - least.max(above);
        let margin = step.map_or((width / 4.0).min(0.001), |step| step / 1024.0);
        least = least.max((above + margin).max(above.next_up()));
        most = most.min((below - margin).min(below.next_down()));
        Self { least, most, step }
    }

    /// The first fitting suggestion, or else the allowed number nearest to `near`.
    pub(super) fn plain(
        &self,
        constraints: &Constraints,
        purpose: Purpose,
        near: f64,
    ) -> Option<Value> {
        let mut suggested = constraints.suggestions().filter_map(Value::as_f64);
        let target = match purpose {
            Purpose::Process => return self.no_process(),
            Purpose::Effort => suggested.find(|it| (0.0..=MOST_PLAIN_EFFORT).contains(it)),
            _ => suggested.next(),
        };
        self.nearest(target.unwrap_or(near)).map(json)
    }

    pub(super) fn varied(&self, rng: &mut Rng, purpose: Purpose) -> Option<Value> {
        if purpose == Purpose::Process {
            return self.no_process();
        }
        let width = self.most - self.least;
        let target = match rng.u8(..10) {
            0 => self.least,
            1 => self.most,
            2..=4 => *rng.choice(EDGES)?,
            5..=7 if width < LARGEST_EXACT => self.least + rng.f64() * width,
            5 | 6 => f64::from(rng.i32(-10..=100)),
            _ => ((rng.f64() - 0.25) * 10_f64.powi(rng.i32(3..10))).round() / 100.0,
        };
        self.nearest(target).map(json)
    }

    fn no_process(&self) -> Option<Value> {
        self.nearest(NO_PROCESS).filter(|it| *it >= NO_PROCESS).map(json)
    }

    fn nearest(&self, target: f64) -> Option<f64> {
        let target = target.max(self.least).min(self.most);
        let allowed = |number: &f64| (self.least..=self.most).contains(number);
        let Some(step) = self.step else { return Some(target).filter(allowed) };
        let times = (target / step).round().clamp(-LARGEST_EXACT, LARGEST_EXACT);
        [times, times + 1.0, times - 1.0].into_iter().map(|times| tidy(times * step)).find(allowed)
    }
}

/// A whole number is written without a fraction, as typed servers expect.
pub(super) fn json(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() <= LARGEST_EXACT {
        Value::from(number as i64)
    } else {
        Value::from(number)
    }
}

/// Makes 3 × 0.1 come out as 0.3.
fn tidy(number: f64) -> f64 {
    if number.abs() < 1e6 { (number * 1e9).round() / 1e9 } else { number }
}
