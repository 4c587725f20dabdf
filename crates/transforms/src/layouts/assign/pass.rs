//! `--assign-layouts`.

use super::graph::{Graph, lacks_layout};
use super::search::Search;
use super::{given, rewrite, small_dots};
use crate::layouts::dead_code::erase_dead_code;
use dotile_analysis::Alignment;
use dotile_ir::attributes::choices::LAYOUT;
use dotile_ir::prelude::*;
use dotile_ir::{
    Attr, Block, Builder, Error, ModuleInfo, Op, PassInfo, PassOption, PassOptions, Result, TensorType, Type, Value,
    ops, require,
};
use dotile_layout::{Encoding, NvmmaShared};

pub static ASSIGN_LAYOUTS: PassInfo = PassInfo {
    name: "assign-layouts",
    summary: "Give each tensor without a layout the one that makes the whole function cheapest",
    options: &[
        PassOption::TARGET,
        PassOption { name: "keep-k-whole", help: "give each thread of an FMA dot all of K" },
    ],
    run,
};

fn run(root: Op, options: &PassOptions) -> Result<()> {
    ModuleInfo::record_target(root, options)?;
    let keeps_k_whole = options.get("keep-k-whole")?.unwrap_or(false);
    for function in ops::Func::within(root).into_iter().filter(|function| function.has_body()) {
        let (info, all) = (ModuleInfo::settled(function.0, options)?, function.0.walk());
        let values = || all.iter().flat_map(|op| op.results().chain(op.blocks().flat_map(Block::arguments)));
        if let Some(laid_out) = values().find(|value| value.ty().encoding().is_some()) {
            if values().any(lacks_layout) {
                return Err(
                    Error::unsupported(format!("has tensors without a layout beside {}", laid_out.ty())).at(function.0)
                );
            }
            continue;
        }
        if let Some(single) = values().find(|&value| lacks_layout(value) && value.ty().shape().is_empty()) {
            return Err(Error::unsupported(format!("has {}, a tensor of rank 0", single.ty())).at(function.0));
        }
        values().for_each(lay_out_descriptor);
        assign_layouts(function.0, &all, keeps_k_whole, info)?;
        let body = function.0.body(0);
        let returned = function.0.blocks().filter_map(Block::terminator).find_map(ops::Return::of);
        let results: Vec<Type> =
            returned.map_or(function.signature().1, |end| end.values().into_iter().map(Value::ty).collect());
        let ty = root.context().function_type(&body.arguments().map(Value::ty).collect::<Vec<_>>(), &results);
        Builder::before(function.0).set_attr(function.0, ops::Func::FUNCTION_TYPE, Attr::of_type(ty));
    }
    Ok(())
}

/// `ops` are those of `function` that run on the warps of `info`.
pub fn assign_layouts(function: Op, ops: &[Op], keeps_k_whole: bool, info: ModuleInfo) -> Result<()> {
    let (mut graph, alignment) = (Graph::new(ops), Alignment::analyze(function));
    let mut given: Vec<Option<Attr>> =
        graph.nodes.iter().map(|node| given::layout(node, info)).collect::<Result<_>>()?;
    let (builder, is_free) = (&mut Builder::before(function), given.iter().all(Option::is_none));
    if !keeps_k_whole {
        small_dots::spread(function, &mut graph, &mut given, &alignment, info);
    }
    ops.iter().filter(|op| op.attr(LAYOUT).is_some()).for_each(|&op| builder.remove_attr(op, LAYOUT));
    rewrite::apply(function, &graph, &Search::run(&graph, &given, &alignment, info), info)?;
    erase_dead_code(function);
    require!(is_free || function.verify(), "a {LAYOUT} does not suit its op");
    Ok(())
}

fn lay_out_descriptor(value: Value) {
    if let Some(block) = value.ty().as_descriptor().filter(|block| block.encoding.is_none()) {
        let bits = block.element.int_bits().unwrap_or_else(|| 8 * block.element.element_bytes());
        let encoding =
            Some(value.ty().context().encoding(&Encoding::NvmmaShared(NvmmaShared::widest(&block.shape, bits, false))));
        Builder::before(value.block().parent()).set_type(value, TensorType { encoding, ..block }.descriptor());
    }
}
