//! Compiles the table of calls into a seccomp filter.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, sock_filter,
};

use super::calls::{self, LAST_KNOWN, When};
use super::ruleset::SCOPED_ABI;

const RETURN: u16 = (libc::BPF_RET | libc::BPF_K) as u16;
const LOAD: u16 = (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16;
const JUMP_IF_ABOVE: u16 = (libc::BPF_JMP | libc::BPF_JGT | libc::BPF_K) as u16;

pub(super) fn compile(abi: i32) -> Result<BpfProgram, BackendError> {
    let mut rules = BTreeMap::new();
    for &(number, when, _) in calls::all(abi < SCOPED_ABI) {
        rules.insert(number, alternatives(when)?);
    }
    // seccompiler has no action for a listener, so another stands in for it.
    let stand_in = SeccompAction::Trace(0);
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, stand_in.clone(), architecture)?;
    let mut program = BpfProgram::try_from(filter)?;
    let stand_in = u32::from(stand_in);
    for instruction in program.iter_mut().filter(|it| it.code == RETURN && it.k == stand_in) {
        instruction.k = libc::SECCOMP_RET_USER_NOTIF;
    }
    // Nor has it ranges. This one also covers x32, which has other numbers for the same calls.
    let unknown = [
        sock_filter { code: LOAD, jt: 0, jf: 0, k: 0 },
        sock_filter { code: JUMP_IF_ABOVE, jt: 0, jf: 1, k: LAST_KNOWN },
        sock_filter {
            code: RETURN,
            jt: 0,
            jf: 0,
            k: SeccompAction::Errno(libc::ENOSYS as u32).into(),
        },
    ];
    Ok(unknown.into_iter().chain(program).collect())
}

fn alternatives(when: When) -> Result<Vec<SeccompRule>, BackendError> {
    let compare = |index, how, value: u32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, how, value.into())
    };
    let alone = |index, how, value| SeccompRule::new(vec![compare(index, how, value)?]);
    match when {
        When::Always => Ok(Vec::new()),
        When::HasAnyBit(index, bits) => {
            let each = (0..32).map(|shift| 1u32 << shift).filter(|bit| bits & bit != 0);
            each.map(|bit| alone(index, SeccompCmpOp::MaskedEq(bit.into()), bit)).collect()
        }
        When::IsAnyOf(index, values) => {
            values.iter().map(|&value| alone(index, SeccompCmpOp::Eq, value)).collect()
        }
        When::IsNoneOf(index, values) => {
            let all = values.iter().map(|&value| compare(index, SeccompCmpOp::Ne, value));
            Ok(vec![SeccompRule::new(all.collect::<Result<_, _>>()?)?])
        }
    }
}
