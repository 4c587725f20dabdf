//! How long a launch takes, and what it is launched with.

use super::Origin;
use super::assembly::Occupancy;
use super::context::Context;
use crate::contraction::Signature;
use crate::metadata::argument_name;
use crate::run::{self, Launch};
use dotile_backend::RegisterCounts;
use dotile_estimate::{Argument, Call, Profile};
use dotile_ir::{Error, Op, Result, require};
use dotile_target::Target;
use serde::Serialize;

#[derive(Serialize)]
pub struct Estimate {
    pub seconds: f64,
    pub bound: &'static str,
    pub product: &'static str,
    /// Whether estimates have been compared with timings on this architecture.
    pub confirmed: bool,
    pub workgroups: u64,
    pub compute_units: u32,
    /// On one compute unit at a time.
    pub resident_workgroups: u32,
    pub resources: Vec<Resource>,
    /// Of the whole launch.
    pub operations: f64,
    pub memory_bytes: f64,
    /// Each in a second. The first is what these operations would reach if only their pipes limited them.
    pub peak_operations: f64,
    pub peak_bytes: f64,
    pub missing_arguments: Vec<String>,
    pub assumptions: Vec<Assumption>,
}

#[derive(Serialize)]
pub struct Resource {
    pub resource: &'static str,
    /// How long it is busy, on the compute unit with the most work.
    pub seconds: f64,
}

#[derive(Serialize)]
pub struct Assumption {
    #[serde(flatten)]
    pub origin: Origin,
    pub text: String,
}

impl Estimate {
    pub fn new(
        profile: &Profile,
        missing: Vec<String>,
        occupancy: &Occupancy,
        registers: Option<RegisterCounts>,
        target: Target,
    ) -> Self {
        let work =
            profile.work(occupancy.workgroups_per_cu.max(1), registers.map_or(0, |registers| registers.spilled_vgprs));
        let (time, pipes, rates) = (work.time(target), work.pipes(), &target.rates);
        let assumptions = profile
            .assumptions
            .iter()
            .map(|(place, text)| Assumption { origin: Origin::of(*place), text: text.clone() });
        let mut assumptions: Vec<Assumption> = assumptions.collect();
        let mut seen = std::collections::HashSet::new();
        assumptions.retain(|assumption| seen.insert((assumption.origin.clone(), assumption.text.clone())));
        if registers.is_none() {
            let text = "without ptxas on PATH, registers are taken not to limit occupancy".into();
            assumptions.push(Assumption { origin: Origin::default(), text });
        }
        Self {
            missing_arguments: missing,
            seconds: time.seconds,
            bound: time.bound.name(),
            product: rates.product,
            confirmed: rates.is_confirmed,
            workgroups: work.workgroups,
            compute_units: target.compute_units,
            resident_workgroups: work.resident,
            resources: time.busy.iter().map(|&(bound, seconds)| Resource { resource: bound.name(), seconds }).collect(),
            operations: pipes.operations * work.workgroups as f64,
            memory_bytes: pipes.memory_bytes * work.workgroups as f64,
            peak_operations: pipes.operations / pipes.matrix.max(pipes.vector).max(1.0)
                * rates.clock
                * f64::from(target.compute_units),
            peak_bytes: rates.memory_bandwidth,
            assumptions,
        }
    }
}

/// The launch, and the integer arguments that it lacks. `None` if there is no grid. What `context` says outright overrides its launch.
pub fn call(function: Op, contraction: Option<&Signature>, context: &Context) -> Result<Option<(Call, Vec<String>)>> {
    let parameters: Vec<_> = function.body(0).arguments().collect();
    let mut arguments: Vec<Argument> =
        context.launch.iter().flat_map(|launch| launch.args.iter().map(|given| launched(launch, given))).collect();
    arguments.resize(parameters.len(), Argument::Unknown);
    let is_tensor =
        |index: usize| parameters[index].ty().pointee().is_some() || parameters[index].ty().as_descriptor().is_some();
    let names: Vec<String> =
        parameters.iter().enumerate().map(|(index, value)| argument_name(value.loc(), index)).collect();
    for (name, number) in &context.arguments {
        let index =
            names.iter().position(|own| own == name).or(name.parse().ok().filter(|&index: &usize| index < names.len()));
        let index = index
            .ok_or_else(|| Error::invalid(format!("there is no argument {name:?}; the arguments are {names:?}")))?;
        require!(
            is_tensor(index) || parameters[index].ty().int_bits().is_some(),
            "the argument {name:?} is a float, which an estimate does not need"
        );
        let bits = parameters[index].ty().int_bits().unwrap_or(64);
        require!(
            bits == 64 || (-1 << (bits - 1)..1 << bits).contains(number),
            "{number} does not fit the {bits} bits of {name:?}"
        );
        arguments[index] = if is_tensor(index) {
            Argument::Tensor { bytes: u64::try_from(*number).ok() }
        } else {
            Argument::Integer(*number)
        };
    }
    let size = |name: &str| match arguments[names.iter().position(|own| own == name)?] {
        Argument::Integer(size) => u64::try_from(size).ok(),
        _ => None,
    };
    let scheduled = contraction.and_then(|signature| signature.workgroups_and_bytes(size));
    for (index, argument) in arguments
        .iter_mut()
        .enumerate()
        .filter(|(index, argument)| is_tensor(*index) && **argument == Argument::Unknown)
    {
        *argument = Argument::Tensor { bytes: scheduled.as_ref().and_then(|(_, bytes)| bytes.get(index).copied()) };
    }
    let scheduled =
        scheduled.and_then(|(workgroups, _)| Some([u32::try_from(workgroups).ok().filter(|&count| count > 0)?, 1, 1]));
    let grid = context
        .grid
        .or(context.launch.as_ref().map(|launch| launch.grid).filter(|grid| !grid.contains(&0)))
        .or(scheduled);
    let is_missing = |&index: &usize| {
        arguments[index] == Argument::Unknown
            && parameters[index].ty().int_bits().is_some()
            && !parameters[index].is_unused()
    };
    let missing: Vec<String> = (0..names.len()).filter(is_missing).map(|index| names[index].clone()).collect();
    let needed =
        if contraction.is_some() { format!("the sizes {missing:?}") } else { "a grid as well as arguments".into() };
    require!(grid.is_some() || context.arguments.is_empty(), "an estimate needs {needed}");
    Ok(grid.map(|grid| (Call { grid, arguments }, missing)))
}

fn launched(launch: &Launch, given: &run::Argument) -> Argument {
    use run::Argument::*;
    match *given {
        Buffer { ref name, .. } | Descriptor { ref name, .. } => {
            Argument::Tensor { bytes: launch.tensors.get(name).map(|tensor| tensor.bytes().len() as u64) }
        }
        I1(number) => Argument::Integer(number.into()),
        I8(number) => Argument::Integer(number.into()),
        I16(number) => Argument::Integer(number.into()),
        I32(number) => Argument::Integer(number.into()),
        I64(number) => Argument::Integer(number),
        F16(_) | Bf16(_) | F32(_) | F64(_) => Argument::Unknown,
    }
}
