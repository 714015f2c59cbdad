//! Stands in for `unix/` on the systems that have no sandbox.

use std::convert::Infallible;
use std::env::consts::{ARCH, OS};
use std::io;
use std::path::Path;
use std::process::Command;

use crate::event::Event;
use crate::policy::{Policy, Unavailable};

#[derive(Debug)]
pub struct Sandbox(Infallible);

impl Sandbox {
    pub fn new(_: &Command, _: &Policy) -> Result<Self, Unavailable> {
        Err(Unavailable::new(format!("there is no sandbox for {OS} on {ARCH}"))
            .with_help("run on macOS, or on Linux for x86-64 or ARM64, such as in WSL 2"))
    }

    pub fn confine(&self, _: &Command, _: &Path) -> io::Result<(Command, Confined)> {
        match self.0 {}
    }
}

#[derive(Debug)]
pub struct Confined(Infallible);

impl Confined {
    pub fn kill(&self) {
        match self.0 {}
    }

    pub fn take_events(&self) -> Vec<Event> {
        match self.0 {}
    }

    pub fn listens_on(&self, _: u16) -> bool {
        match self.0 {}
    }

    pub fn home(&self) -> &Path {
        match self.0 {}
    }

    pub fn temp(&self) -> &Path {
        match self.0 {}
    }

    pub fn copy(&self) -> &Path {
        match self.0 {}
    }

    pub fn current_dir(&self) -> &Path {
        match self.0 {}
    }
}
