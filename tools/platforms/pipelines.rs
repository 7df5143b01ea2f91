//! The bundled kernels, through the `wgpu` backend as far as the driver's compiler.

use std::time::Instant;

use anyhow::{Result, ensure};
use isokern::__private::hooks::create_pipeline;
use isokern::{Device, Reason};

pub fn create_all(api: &str) -> Result<()> {
    let device = Device::open("wgpu")?;
    let info = device.info();
    println!("{} ({}): {:?}", info.name, info.architecture, info.features);
    ensure!(info.architecture.starts_with(api), "the adapter is not driven by {api}");

    let (mut created, mut failed) = (0, Vec::new());
    for (name, kernel) in isokern_kernels::bundled() {
        let start = Instant::now();
        match create_pipeline(&device, kernel) {
            Ok(()) => {
                println!("{name}: {:.1} s", start.elapsed().as_secs_f64());
                created += 1;
            }
            Err(error) if matches!(error.reason(), Reason::MissingFeature | Reason::TooMuchSharedMemory) => {
                println!("skipped: {name}, because {}", error.message());
            }
            Err(error) => {
                println!("FAILED: {name}: {error}");
                failed.push(name);
            }
        }
    }
    println!("{created} pipelines were created");
    ensure!(failed.is_empty(), "no pipeline for {}", failed.join(", "));
    ensure!(2 * created > isokern_kernels::bundled().len(), "most kernels were skipped");
    Ok(())
}
