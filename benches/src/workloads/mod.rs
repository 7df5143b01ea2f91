//! The kernels that are timed on every device, beside CUDA C++ where the device is an NVIDIA GPU.

mod cluster;
mod kalman;
pub mod nbody;
mod numbers;
mod primitives;
mod sizes;
mod stencil;
pub mod stream;
pub mod transpose;

use anyhow::Result;
use isokern::Device;
use isokern_bench::{Benchmark, Implementation, OURS, Suite};

use super::rivals::cuda::{Argument, Library, Source};

pub fn register(suite: &mut Suite) {
    stream::register::<f32>(suite);
    stream::register::<f64>(suite);
    transpose::register(suite);
    stencil::register(suite);
    nbody::register(suite);
    primitives::register(suite);
    kalman::register(suite);
    cluster::register(suite);
}

/// Buffers on a device, and the work that our kernels and their CUDA rivals do on them.
trait Workload: Sized + 'static {
    const SOURCE: &'static Source;
    /// The kinds of rival that `SOURCE` has an entry for.
    const CUDA_RIVALS: &[&str] = &["plain", "tuned"];
    /// Whether our side replaces buffers, so that their addresses must be taken anew for each run of a rival.
    const MOVES_BUFFERS: bool = false;

    fn device(&self) -> &Device;
    /// Fills the output with what no implementation would write.
    fn spoil(&mut self) -> Result<()>;
    /// Queues our kernels.
    fn launch(&mut self) -> Result<()>;
    /// What the entries in `SOURCE` take.
    fn cuda_arguments(&mut self) -> Result<Vec<Argument>>;
    fn check(&mut self) -> Result<()>;

    fn ours(&self) -> Implementation<'static, Self> {
        Implementation::on_stream(OURS, self.device(), Self::launch, Self::check)
    }

    /// The rival `cuda-KIND`, whose entry is `ENTRY_KIND`.
    fn cuda(&mut self, entry: &str, kind: &str) -> Implementation<'static, Self> {
        let (name, device) = (format!("cuda-{kind}"), self.device().clone());
        let library = match Library::load(Self::SOURCE, &device) {
            Ok(library) => library,
            Err(reason) => return Implementation::absent(name, format!("{reason:#}")),
        };
        let (entry, mut arguments) = (library.entry(&format!("{entry}_{kind}"), &device), Vec::new());
        let mut run = move |workload: &mut Self| {
            let entry = entry.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"))?;
            if arguments.is_empty() || Self::MOVES_BUFFERS {
                arguments = workload.cuda_arguments()?;
            }
            // SAFETY: they are the workload's arguments for its source, and it owns the buffers.
            unsafe { entry.queue(&arguments) }
        };
        // The first call tries every variant, and only the chosen one may write the output that is checked.
        // An error comes again in the checked run, which reports it.
        let _ = run(self);
        Implementation::on_stream(name, &device, run, Self::check)
    }

    /// `ours` beside the CUDA rivals.
    fn contest(
        &mut self,
        name: &str,
        entry: &str,
        ours: Implementation<'static, Self>,
    ) -> Benchmark<'static, Self> {
        let rivals = Vec::from_iter(Self::CUDA_RIVALS.iter().map(|kind| self.cuda(entry, kind)));
        Benchmark::new(name).reset(Self::spoil).with(ours).with_all(rivals)
    }
}
