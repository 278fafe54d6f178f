//! Finds data races and divergent barriers. Blocks run one at a time meanwhile.
//!
//! Two uses are in order if one thread makes both, or if a barrier that both threads take part in
//! lies between them. That does not depend on the order in which the threads happened to run, so
//! one run finds every race on the path that the data takes.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::Block;
use crate::kernel::geometry::position;
use crate::kernel::parameter::Form;
use crate::kernel::{Hazard, HazardKind, WARP_SIZE};
use crate::lang::Site;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    Atomic,
    /// A `&mut` escapes. It is a write, unless it may be on its way to an atomic operation.
    Borrow,
}

#[derive(Clone, Copy)]
struct Record {
    what: Use,
    at: &'static Site,
    block: usize,
    thread: u32,
    /// How many barriers the block had passed, and how many of its own the warp.
    barriers: u32,
    warp_barriers: u32,
}

impl Record {
    fn warp(&self) -> u32 {
        self.thread / WARP_SIZE as u32
    }

    fn precedes(&self, later: &Self) -> bool {
        self.block == later.block
            && (self.thread == later.thread
                || self.barriers != later.barriers
                || self.warp() == later.warp() && self.warp_barriers != later.warp_barriers)
    }

    fn describe(&self, block: &Block) -> String {
        let verb = match self.what {
            Use::Read => "reads it",
            Use::Write | Use::Borrow => "writes it",
            Use::Atomic => "updates it atomically",
        };
        let (thread, block) =
            (block.indices[self.thread as usize], position(self.block, block.geometry.grid));
        format!("thread {thread:?} of block {block:?} {verb} at {}:{}", self.at.file, self.at.line)
    }
}

/// The earlier uses of each scalar that a later one could race with, by its address.
type History = HashMap<usize, SmallVec<[Record; 2]>>;

pub(super) struct Detector {
    shared: History,
    global: History,
    barriers: u32,
    warp_barriers: Vec<u32>,
    pub(super) found: Option<Hazard>,
}

impl Detector {
    pub(super) fn new(threads: usize) -> Self {
        let warp_barriers = vec![0; threads.div_ceil(WARP_SIZE)];
        Self {
            shared: History::new(),
            global: History::new(),
            barriers: 0,
            warp_barriers,
            found: None,
        }
    }

    pub(super) fn begin_block(&mut self) {
        self.shared.clear();
    }

    pub(super) fn sync_warp(&mut self, warp: usize) {
        self.warp_barriers[warp] = self.warp_barriers[warp].wrapping_add(1);
    }

    /// Notes that every thread waits or has returned, and says whether to stop.
    pub(super) fn barrier(&mut self, block: &Block) -> bool {
        self.barriers = self.barriers.wrapping_add(1);
        let sites: Vec<_> =
            block.lanes.iter().map(|lane| lane.get().waits.map(|it| it.1)).collect();
        if let Some((first, at)) =
            sites.iter().enumerate().find_map(|(thread, at)| Some((thread, (*at)?)))
            && let Some(other) = sites.iter().position(|&it| it != Some(at))
        {
            let count = sites.iter().filter(|&&it| it == Some(at)).count();
            let instead = sites[other]
                .map_or("has returned".into(), |it| format!("waits at {}:{}", it.file, it.line));
            let message = format!(
                "{}: only {count} of the {} threads of block {:?} reach the barrier at {}:{}: thread {:?} does, but thread {:?} {instead}",
                block.run.launch.instance.info.name,
                sites.len(),
                block.index.get(),
                at.file,
                at.line,
                block.indices[first],
                block.indices[other],
            );
            let lines: Vec<_> = [at].into_iter().chain(sites[other]).collect();
            self.found.get_or_insert(Hazard::new(HazardKind::DivergentBarrier, message, &lines));
        }
        self.found.is_some()
    }

    pub(super) fn touch(&mut self, block: &Block, address: usize, what: Use, at: &'static Site) {
        let what = match what {
            _ if self.found.is_some() => return,
            Use::Borrow if block.run.launch.program.threading().atomics => return,
            Use::Borrow => Use::Write,
            what => what,
        };
        let (history, kind) = if block.memory.offset(address).is_some() {
            (&mut self.shared, HazardKind::SharedRace)
        } else if block.run.spans.iter().any(|(_, span)| span.contains(&address)) {
            (&mut self.global, HazardKind::GlobalRace)
        } else {
            return;
        };
        let thread = block.current.get();
        let (barriers, warp_barriers) = (self.barriers, self.warp_barriers[thread / WARP_SIZE]);
        let new = Record {
            what,
            at,
            block: block.number.get(),
            thread: thread as u32,
            barriers,
            warp_barriers,
        };
        let records = history.entry(address).or_default();
        let conflicts =
            |old: &&Record| (what == Use::Write || old.what != what) && !old.precedes(&new);
        if let Some(old) = records.iter().find(conflicts) {
            let between = if old.block == new.block {
                "no barrier lies between"
            } else {
                "blocks run in no order"
            };
            let message = format!(
                "{}: data race on {}: {}, and {}; {between}",
                block.run.launch.instance.info.name,
                place(block, address),
                old.describe(block),
                new.describe(block),
            );
            self.found = Some(Hazard::new(kind, message, &[old.at, new.at]));
        }
        remember(records, new);
    }
}

/// Keeps a few records, such that whatever would race with a dropped one races with a kept one.
fn remember(records: &mut SmallVec<[Record; 2]>, new: Record) {
    records.retain(|old| !((new.what == Use::Write || old.what == new.what) && old.precedes(&new)));
    let alike = || records.iter().filter(|old| old.what == new.what);
    let covered = alike().any(|old| old.block != new.block)
        || alike().any(|a| alike().any(|b| a.warp() != b.warp()))
        || alike().filter(|old| old.warp() == new.warp()).count() >= 2;
    if !covered {
        records.push(new);
    }
}

/// Names the variable or the element at `address`.
fn place(block: &Block, address: usize) -> String {
    if let Some(offset) = block.memory.offset(address) {
        let variables = block.memory.variables.borrow();
        let (_, name, start) =
            variables.iter().rfind(|it| it.2 <= offset).expect("it was declared");
        return format!("shared `{name}`, at byte {}", offset - start);
    }
    let element = |&(number, _): &(usize, _)| {
        let (argument, param) =
            (&block.run.arguments[number], &block.run.launch.instance.info.params[number]);
        let size = argument.size as isize;
        let wanted = (address.wrapping_sub(argument.first.addr()) as isize).div_euclid(size);
        let offset = |index: &[usize]| -> isize {
            index
                .iter()
                .zip(argument.extent.strides())
                .map(|(&it, stride)| it as isize * stride)
                .sum()
        };
        let index = match param.form {
            Form::View(_) => ndarray::indices(argument.extent.shape())
                .into_iter()
                .map(|index| ndarray::Dimension::slice(&index).to_vec())
                .find(|index| offset(index) == wanted)
                .map(|index| format!("[{index:?}]"))?,
            _ if !(0..argument.len as isize).contains(&wanted) => return None,
            Form::Slice => format!("[{wanted}]"),
            Form::Single | Form::Value => String::new(),
        };
        Some(format!("`{}{index}`", param.name))
    };
    let candidates = block.run.spans.iter().filter(|(_, span)| span.contains(&address));
    candidates.into_iter().find_map(element).unwrap_or_default()
}
