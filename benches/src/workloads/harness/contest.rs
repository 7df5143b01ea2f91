//! Times our kernels beside their rivals, on the same arguments and under the same check.

use std::cell::{LazyCell, RefCell};
use std::ffi::CStr;
use std::rc::Rc;

use anyhow::{Result, anyhow};
use isokern::{Backend, Device};
use isokern_bench::{Benchmark, Implementation, OURS};

use super::{Arguments, ForOpenCl, ForRust, ForWgsl, Setup};
use crate::rivals::cuda::{Argument, Library};
use crate::rivals::{opencl, rayon, wgsl};

type Step<'a, A> = Box<dyn Fn(&Device, &mut A) -> Result<()> + 'a>;
type OpenClArguments<A> = fn(&mut A) -> Vec<opencl::Argument>;
type WgslArguments<A> = fn(&mut A) -> Vec<wgsl::Argument<'_>>;

/// One benchmark on one device.
#[must_use]
pub struct Contest<'a, A> {
    work: Work<'a, A>,
    details: Details<'a>,
}

struct Work<'a, A> {
    arguments: RefCell<A>,
    launch: Step<'a, A>,
    check: Step<'a, A>,
    before_each: Option<Step<'a, A>>,
    /// A rival in plain Rust, with its name.
    rust: Option<(&'a str, Step<'a, A>)>,
    pocl: Option<(opencl::Source<'a>, OpenClArguments<A>)>,
    wgsl: Option<(wgsl::Source<'a>, WgslArguments<A>)>,
}

#[derive(Default)]
struct Details<'a> {
    name: Option<&'a str>,
    size: Option<String>,
    bytes: Option<usize>,
    items: Option<(usize, &'a str)>,
    peak_bytes: Option<u64>,
    cuda_entry: Option<&'a str>,
    cuda_kinds: &'a [&'a str],
    other_rivals: Vec<Implementation<'a, ()>>,
}

impl<'a, A: Arguments> Contest<'a, A> {
    /// `launch` queues our kernels, and `check` judges what any implementation left in `arguments`.
    pub fn new(
        arguments: A,
        launch: impl Fn(&Device, &mut A) -> isokern::Result<()> + 'a,
        check: impl Fn(&mut A) -> Result<()> + 'a,
    ) -> Self {
        let work = Work {
            arguments: RefCell::new(arguments),
            launch: Box::new(move |device, arguments| Ok(launch(device, arguments)?)),
            check: Box::new(move |_, arguments| check(arguments)),
            before_each: None,
            rust: None,
            pocl: None,
            wgsl: None,
        };
        Self { work, details: Details { cuda_kinds: &["plain"], ..Details::default() } }
    }

    /// Which of the workload's benchmarks this is, if it has several.
    pub fn named(mut self, name: &'a str) -> Self {
        self.details.name = Some(name);
        self
    }

    pub fn size(mut self, size: String) -> Self {
        self.details.size = Some(size);
        self
    }

    /// The memory that a run must read and write, for the share of peak bandwidth.
    pub fn bytes(mut self, bytes: usize) -> Self {
        self.details.bytes = Some(bytes);
        self
    }

    pub fn items(mut self, count: usize, plural: &'a str) -> Self {
        self.details.items = Some((count, plural));
        self
    }

    /// The most memory that our side has in use.
    pub fn peak_bytes(mut self, bytes: Option<u64>) -> Self {
        self.details.peak_bytes = bytes;
        self
    }

    /// Restores, untimed, an input that each run uses up.
    pub fn before_each(mut self, restore: impl Fn(&Device, &mut A) -> Result<()> + 'a) -> Self {
        self.work.before_each = Some(Box::new(restore));
        self
    }

    /// The rivals `cuda-KIND`, whose entries are `ENTRY_KIND`. By default there is `plain`, under the file's name.
    pub fn cuda_rivals(mut self, entry: &'a str, kinds: &'a [&'a str]) -> Self {
        (self.details.cuda_entry, self.details.cuda_kinds) = (Some(entry), kinds);
        self
    }

    /// On `cpu`, the rival `rayon`: parallel loops over the arguments, which it gets as slices and numbers.
    pub fn rayon(self, run: impl Fn(A::View<'_>) + 'a) -> Self
    where
        A: ForRust,
    {
        self.rust(rayon::NAME, run)
    }

    /// The same under another name.
    pub fn rust(mut self, name: &'a str, run: impl Fn(A::View<'_>) + 'a) -> Self
    where
        A: ForRust,
    {
        let step = move |device: &Device, arguments: &mut A| {
            device.sync()?;
            // SAFETY: `measure` calls this only on `cpu`, which is now idle.
            run(unsafe { arguments.view() });
            Ok(())
        };
        self.work.rust = Some((name, Box::new(step)));
        self
    }

    /// On `cpu`, the rival `pocl`: these kernels of the OpenCL C in `text`, in turn. Each takes all the arguments.
    pub fn pocl(
        mut self,
        text: &'a str,
        kernels: &'a [&'a CStr],
        blocks: [usize; 2],
        threads: [usize; 2],
    ) -> Self
    where
        A: ForOpenCl,
    {
        self.work.pocl = Some((opencl::Source { text, kernels, blocks, threads }, A::for_opencl));
        self
    }

    /// On `wgpu`, the rival `wgsl-plain`: the shader in `text`. Each run begins by zeroing the bindings in `zeroed`.
    pub fn wgsl(mut self, text: &'a str, blocks: [usize; 2], zeroed: &'a [usize]) -> Self
    where
        A: ForWgsl,
    {
        self.work.wgsl = Some((wgsl::Source { text, blocks, zeroed }, A::for_wgsl));
        self
    }

    /// Adds rivals that have their own memory, as those of `job::timed` do.
    pub fn rivals(mut self, rivals: impl IntoIterator<Item = Implementation<'a, ()>>) -> Self {
        self.details.other_rivals.extend(rivals);
        self
    }

    pub fn measure(self, setup: &mut Setup) -> Result<()> {
        let (Self { work, details }, device) = (self, setup.device.clone());
        let call = |step: &Step<A>| step(&device, &mut work.arguments.borrow_mut());
        let before_each = work.before_each.as_ref().map(|step| move || call(step));
        let steps = Steps {
            launch: &|| call(&work.launch),
            check: &|| call(&work.check),
            before_each: before_each.as_ref().map(|step| step as _),
            spoil: &|| work.arguments.borrow_mut().spoil(&device),
            cuda_arguments: &|| work.arguments.borrow_mut().for_cuda(&device),
            moves_buffers: A::MOVES_BUFFERS,
        };
        let mut rivals = Vec::new();
        if device.info().backend == Backend::Cpu {
            if let Some((name, run)) = &work.rust {
                rivals.push(steps.on_host(name, || call(run), || Ok(())));
            }
            if let Some((source, arguments)) = &work.pocl {
                rivals.push(steps.pocl(&device, source, &arguments(&mut work.arguments.borrow_mut())));
            }
        }
        if let Some((source, arguments)) = &work.wgsl {
            rivals.push(steps.wgsl(&device, source, &work.arguments, *arguments));
        }
        steps.measure(details, rivals, setup);
        Ok(())
    }
}

/// `Work` without the type of its arguments, so that the timing is compiled once and not for each workload.
#[derive(Clone, Copy)]
struct Steps<'a> {
    launch: &'a dyn Fn() -> Result<()>,
    check: &'a dyn Fn() -> Result<()>,
    before_each: Option<&'a dyn Fn() -> Result<()>>,
    spoil: &'a dyn Fn() -> Result<()>,
    cuda_arguments: &'a dyn Fn() -> Result<Vec<Argument>>,
    moves_buffers: bool,
}

impl<'a> Steps<'a> {
    fn measure(self, details: Details<'a>, rivals: Vec<Implementation<'a, ()>>, setup: &mut Setup) {
        let mut ours = self.on_stream(OURS, &setup.device, self.launch);
        if let Some(bytes) = details.peak_bytes {
            ours = ours.measure("peak_bytes", move |_| Ok(bytes as f64));
        }
        let entry = details.cuda_entry.unwrap_or(setup.source.name);
        let mut benchmark = Benchmark::new(details.name.unwrap_or(&setup.names[0]))
            .reset(move |_| (self.spoil)())
            .with(ours)
            .with_all(details.cuda_kinds.iter().map(|kind| self.cuda(setup, entry, kind)))
            .with_all(rivals)
            .with_all(details.other_rivals);
        if let Some(size) = details.size {
            benchmark = benchmark.size(size);
        }
        if let Some(bytes) = details.bytes {
            benchmark = benchmark.bytes(bytes as u64);
        }
        if let Some((count, plural)) = details.items {
            benchmark = benchmark.items(count as u64, plural);
        }
        setup.bench.measure(&mut (), benchmark);
    }

    fn on_stream(
        self,
        name: &str,
        device: &Device,
        mut run: impl FnMut() -> Result<()> + 'a,
    ) -> Implementation<'a, ()> {
        self.restoring(Implementation::on_stream(name, device, move |_| run(), move |_| (self.check)()))
    }

    fn on_host(
        self,
        name: &str,
        run: impl Fn() -> Result<()> + 'a,
        wait: impl Fn() -> Result<()> + 'a,
    ) -> Implementation<'a, ()> {
        self.restoring(Implementation::on_host(
            name,
            move |_| run(),
            move |_| wait(),
            move |_| (self.check)(),
        ))
    }

    fn restoring(self, implementation: Implementation<'a, ()>) -> Implementation<'a, ()> {
        match self.before_each {
            Some(restore) => implementation.before_each(move |_| restore()),
            None => implementation,
        }
    }

    fn pocl(
        self,
        device: &'a Device,
        source: &opencl::Source,
        arguments: &[opencl::Argument],
    ) -> Implementation<'a, ()> {
        assert!(!self.moves_buffers, "PoCL is given the buffers only once");
        // SAFETY: they are the workload's arguments for its source, and the contest holds the buffers.
        let program = match unsafe { opencl::Program::new(source, arguments) } {
            Ok(program) => Rc::new(program),
            Err(reason) => return Implementation::absent(opencl::NAME, format!("{reason:#}")),
        };
        let queued = program.clone();
        let run = move || {
            device.sync()?;
            // SAFETY: `cpu` is now idle, and every sample ends with a wait.
            unsafe { queued.queue() }
        };
        self.on_host(opencl::NAME, run, move || program.wait())
    }

    fn wgsl<A>(
        self,
        device: &'a Device,
        source: &'a wgsl::Source,
        arguments: &'a RefCell<A>,
        for_wgsl: WgslArguments<A>,
    ) -> Implementation<'a, ()> {
        assert!(
            !self.moves_buffers && self.before_each.is_none(),
            "the shader is given the buffers only once"
        );
        let gpu = match wgsl::Gpu::beside(device) {
            Ok(gpu) => gpu,
            Err(reason) => return Implementation::absent(wgsl::NAME, reason),
        };
        // It is made in the checked run, so that it copies poisoned outputs, and fails alone.
        let program = Rc::new(LazyCell::new(move || {
            // SAFETY: they are the workload's arguments for its source.
            unsafe { wgsl::Program::new(gpu, source, &for_wgsl(&mut arguments.borrow_mut())) }
        }));
        let (timed, unmade) = (program.clone(), |error: &anyhow::Error| anyhow!("{error:#}"));
        let time = move |_: &mut (), repeats| (**timed).as_ref().map_err(unmade)?.time(repeats);
        Implementation::self_timed(wgsl::NAME, time, move |_| {
            (**program).as_ref().map_err(unmade)?.hand_back(device, for_wgsl(&mut arguments.borrow_mut()))?;
            (self.check)()
        })
    }

    fn cuda(self, setup: &Setup, entry: &str, kind: &str) -> Implementation<'a, ()> {
        let (name, device) = (format!("cuda-{kind}"), &setup.device);
        let library = match Library::load(setup.source, device) {
            Ok(library) => library,
            Err(reason) => return Implementation::absent(name, format!("{reason:#}")),
        };
        let (entry, mut arguments) = (library.entry(&format!("{entry}_{kind}"), device), Vec::new());
        let mut run = move || {
            let entry = entry.as_ref().map_err(|error| anyhow!("{error:#}"))?;
            if arguments.is_empty() || self.moves_buffers {
                arguments = (self.cuda_arguments)()?;
            }
            // SAFETY: they are the workload's arguments for its source, and the contest holds the buffers.
            unsafe { entry.queue(&arguments) }
        };
        // The first call tries every variant, and only the chosen one may write the output that is checked.
        // An error comes again in the checked run, which reports it.
        let _ = run();
        self.on_stream(&name, device, run)
    }
}
