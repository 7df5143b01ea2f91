//! What the benchmarks' kernels take of an AMD GPU, beside their rivals.

mod launches;
mod rivals;
mod usage;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use isokern::__private::hooks::compile_hip;
use rayon::prelude::*;

use launches::Subject;
use usage::Usage;

const ARCHITECTURES: [&str; 3] = ["gfx90a", "gfx942", "gfx1100"];

const LEGEND: &str = "A thread's vector registers: ours / the plain rival's. After `v` and `s` come the vector and the scalar
registers that are spilled, and after `m` the bytes of private memory. A thread of merged blocks does the work of so many.";

/// One kernel on one architecture.
struct Cell {
    merged_blocks: u32,
    ours: Usage,
    rival: Option<Usage>,
}

impl Cell {
    fn is_worse_in_memory(&self) -> bool {
        match self.rival {
            Some(rival) => self.ours.spills > rival.spills || self.ours.local_bytes > rival.local_bytes,
            None => self.ours.spills > 0,
        }
    }
}

pub fn report(filter: Option<&str>, sources: Option<&Path>) -> Result<()> {
    let (subjects, mut files) = (launches::subjects(filter)?, rivals::files()?);
    if filter.is_some() {
        files.retain(|file| subjects.iter().any(|it| file.file_stem() == Some(it.rival().0.as_ref())));
    }
    let measure = |architecture| measure(&subjects, &files, architecture, sources);
    let columns: Vec<_> = ARCHITECTURES.into_iter().map(measure).collect::<Result<_>>()?;

    println!(
        "{LEGEND}\n\n{:60} merged{}",
        "",
        ARCHITECTURES.map(|name| format!("{name:>12}{:14}", "")).concat()
    );
    for (row, subject) in subjects.iter().enumerate() {
        print!("{subject:60} {:6}", columns[0][row].merged_blocks);
        for Cell { ours, rival, .. } in columns.iter().map(|column| &column[row]) {
            print!("{ours:>12} {:13}", rival.map(|rival| format!("/ {rival}")).unwrap_or_default());
        }
        println!();
    }
    ARCHITECTURES.iter().zip(&columns).for_each(|(architecture, column)| summarise(architecture, column));

    let worse =
        (0..subjects.len()).filter(|&row| columns.iter().any(|column| column[row].is_worse_in_memory()));
    let worse = Vec::from_iter(worse.map(|row| subjects[row].to_string()));
    ensure!(
        worse.is_empty(),
        "these spill or take more private memory than their rivals: {}",
        worse.join(", ")
    );
    Ok(())
}

fn measure(
    subjects: &[Subject],
    files: &[PathBuf],
    architecture: &str,
    sources: Option<&Path>,
) -> Result<Vec<Cell>> {
    let rivals: Vec<_> =
        files.par_iter().map(|file| rivals::compile(file, architecture)).collect::<Result<_>>()?;
    let rivals = Vec::from_iter(rivals.into_iter().flatten());
    for file in files.iter().filter_map(|file| file.file_stem()) {
        let mut own = rivals.iter().filter(|rival| *file == *rival.file);
        let is_paired = own.any(|rival| subjects.iter().any(|subject| subject.is_rivalled_by(rival)));
        ensure!(is_paired, "no kernel of ours is paired with one of {}.cu", file.display());
    }
    let measure_one = |(row, subject): (usize, &Subject)| {
        let code = subject.launch.in_hip(architecture)?;
        if let Some(folder) = sources {
            fs::write(folder.join(format!("{row}-{}.{architecture}.hip", code.kernel)), code.to_string())?;
        }
        let kernels =
            usage::read(&compile_hip(code.kernel, &code.source, architecture, subject.launch.math)?)?;
        Ok(Cell {
            merged_blocks: code.merged_blocks,
            ours: kernels.first().with_context(|| format!("hipRTC tells nothing of {subject}"))?.1,
            rival: rivals.iter().find(|rival| subject.is_rivalled_by(rival)).map(|rival| rival.usage),
        })
    };
    subjects.par_iter().enumerate().map(measure_one).collect()
}

fn summarise(architecture: &str, cells: &[Cell]) {
    println!("\n{architecture}");
    let ours = Vec::from_iter(cells.iter().map(|cell| cell.ours));
    for (side, usages) in [("ours", ours), ("rivals", cells.iter().filter_map(|cell| cell.rival).collect())] {
        let count = |figure: fn(&Usage) -> u32| usages.iter().filter(|&usage| figure(usage) > 0).count();
        let (all, vector, scalar) = (usages.len(), count(|it| it.spills), count(|it| it.scalar_spills));
        println!("  {side}: of {all} kernels, {vector} spill vector and {scalar} scalar registers");
    }
    for (kind, is_merged) in [("unmerged", false), ("merged", true)] {
        let ratio = |cell: &Cell| Some(f64::from(cell.ours.registers) / f64::from(cell.rival?.registers));
        let ratios =
            Vec::from_iter(cells.iter().filter(|it| (it.merged_blocks > 1) == is_merged).filter_map(ratio));
        if !ratios.is_empty() {
            let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
            println!(
                "  {} {kind} kernels have {mean:.2} times their rivals' registers, by geometric mean",
                ratios.len()
            );
        }
    }
}
