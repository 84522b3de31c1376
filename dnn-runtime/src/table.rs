//! The table that a network displays.

use core::fmt;

pub struct Row {
    pub step: &'static str,
    pub inputs: usize,
    pub outputs: usize,
    pub params: usize,
    pub tensors: &'static str,
}

pub fn write_table(f: &mut fmt::Formatter, rows: &[Row], footer: &str) -> fmt::Result {
    let steps = rows.iter().map(|row| row.step.len()).fold("total".len(), usize::max).min(80);
    write!(f, "{:steps$}  inputs  outputs  parameters", "step")?;
    if rows.iter().any(|row| !row.tensors.is_empty()) {
        f.write_str("  tensors")?;
    }
    for Row { step, inputs, outputs, params, tensors } in rows {
        write!(f, "\n{step:steps$}  {inputs:6}  {outputs:7}  {params:10}")?;
        if !tensors.is_empty() {
            write!(f, "  {tensors}")?;
        }
    }
    let total: usize = rows.iter().map(|row| row.params).sum();
    write!(f, "\n{:steps$}  {total:27}{footer}", "total")
}
