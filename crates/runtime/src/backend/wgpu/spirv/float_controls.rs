//! Tells a Vulkan driver to compute floats as IEEE 754 says, which WGSL cannot.

use isokern_compiler::ir::MathMode;
use spirv::{Capability, Decoration, ExecutionMode, FPFastMathMode, GlslStd450Op, Op};

use super::module::{Module, instruction};

/// What a device can be told.
#[derive(Debug, Default, Hash)]
pub struct FloatControls {
    /// The widths of the floats whose NaN, infinity and -0 it can keep.
    pub special_values: Vec<u32>,
    /// Those whose subnormals it can keep.
    pub subnormals: Vec<u32>,
    /// Whether it has `VK_KHR_shader_float_controls2`, which grants each liberty by itself.
    pub has_flags: bool,
}

impl FloatControls {
    /// Whether a driver that obeys has no liberty left, but to flush subnormals.
    pub fn are_exact(&self, has_f64: bool) -> bool {
        self.special_values.contains(&32) && (self.special_values.contains(&64) || !has_f64)
    }

    pub(super) fn impose(&self, module: &mut Module, math: MathMode) {
        let floats = Vec::from_iter(module.all(Op::TypeFloat).map(|it| it[0]));
        let Some(entry) = module.all(Op::EntryPoint).map(|it| it[1]).next() else { return };
        if math == MathMode::Fast || floats.is_empty() || self.special_values.is_empty() {
            return;
        }
        let mut modes = vec![(Capability::DenormPreserve, ExecutionMode::DenormPreserve, &self.subnormals)];
        if self.has_flags {
            allow_nothing(module, entry, &floats);
            if math == MathMode::Precise {
                let fusing = [Decoration::FPFastMathMode as u32, FPFastMathMode::ALLOW_CONTRACT.bits()];
                decorate(module, &floats, &[Op::FAdd, Op::FSub, Op::FMul], &fusing);
            }
        } else {
            let (capability, mode) =
                (Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve);
            modes.push((capability, mode, &self.special_values));
            let arithmetic = [Op::FAdd, Op::FSub, Op::FMul, Op::FDiv, Op::FNegate, Op::ExtInst];
            decorate(module, &floats, &arithmetic, &[Decoration::NoContraction as u32]);
        }
        modes.retain(|(.., widths)| !widths.is_empty());
        module.require(modes.iter().map(|it| it.0), "SPV_KHR_float_controls");
        for (_, mode, widths) in modes {
            let each = widths.iter().map(|&bits| instruction(Op::ExecutionMode, [entry, mode as u32, bits]));
            module.insert_after(Op::ExecutionMode, each);
        }
        let_nan_lose(module);
    }
}

fn allow_nothing(module: &mut Module, entry: u32, floats: &[u32]) {
    let Some(word) = module.all(Op::TypeInt).find(|it| it[1..] == [32, 0]).map(|it| it[0]) else { return };
    let no_flags = module.new_id();
    module.require([Capability::FloatControls2], "SPV_KHR_float_controls2");
    module.insert_after(Op::TypeInt, [instruction(Op::Constant, [word, no_flags, 0])]);
    let default = |&ty| {
        instruction(Op::ExecutionModeId, [entry, ExecutionMode::FPFastMathDefault as u32, ty, no_flags])
    };
    module.insert_after(Op::ExecutionMode, floats.iter().map(default));
}

/// Decorates each of those operations that gives a float.
fn decorate(module: &mut Module, floats: &[u32], ops: &[Op], decoration: &[u32]) {
    let chosen =
        module.instructions.iter().filter(|(op, operands)| ops.contains(op) && floats.contains(&operands[0]));
    let marks =
        Vec::from_iter(chosen.map(|(_, operands)| (Op::Decorate, [&operands[1..2], decoration].concat())));
    module.insert_after(Op::Decorate, marks);
}

/// naga writes `min` and `max` as functions that are undefined for a NaN.
fn let_nan_lose(module: &mut Module) {
    for (_, operands) in module.instructions.iter_mut().filter(|it| it.0 == Op::ExtInst) {
        match GlslStd450Op::from_u32(operands[3]) {
            Some(GlslStd450Op::FMin) => operands[3] = GlslStd450Op::NMin as u32,
            Some(GlslStd450Op::FMax) => operands[3] = GlslStd450Op::NMax as u32,
            _ => {}
        }
    }
}
