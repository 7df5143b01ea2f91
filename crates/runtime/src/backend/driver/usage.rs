//! Reads what a kernel takes of a GPU from its compiler's output.

use crate::Inspection;

/// From the log of `ptxas -v`, which has a line such as `0 bytes stack frame, 0 bytes spill stores` for each function.
pub(super) fn read_ptxas_log(log: &str, inspection: &mut Inspection) {
    let figures = |unit: &'static str| {
        let before = log.match_indices(unit).map(|(place, _)| &log[..place]);
        before.filter_map(|text| text.split_whitespace().next_back()?.parse::<u32>().ok())
    };
    inspection.registers = figures(" registers").max();
    inspection.spilled_bytes = figures(" bytes spill stores").reduce(u32::saturating_add);
    inspection.local_bytes =
        figures(" bytes stack frame").chain(figures(" bytes cumulative stack size")).max();
    inspection.shared_bytes = inspection.shared_bytes.max(figures(" bytes smem").max().unwrap_or(0).into());
}

/// From the note of an AMD code object, which is a map in MessagePack.
pub(super) fn read_code_object(code: &[u8], inspection: &mut Inspection) {
    let figure = |key: &[u8]| match code[code.windows(key.len()).position(|it| it == key)? + key.len()..] {
        [small @ ..0x80, ..] | [0xcc, small, ..] => Some(u32::from(small)),
        [0xcd, a, b, ..] => Some(u16::from_be_bytes([a, b]).into()),
        [0xce, a, b, c, d, ..] => Some(u32::from_be_bytes([a, b, c, d])),
        _ => None,
    };
    inspection.registers = figure(b".vgpr_count");
    inspection.spilled_bytes = figure(b".vgpr_spill_count").map(|registers| 4 * registers);
    inspection.local_bytes = figure(b".private_segment_fixed_size");
    inspection.shared_bytes =
        inspection.shared_bytes.max(figure(b".group_segment_fixed_size").unwrap_or(0).into());
}
