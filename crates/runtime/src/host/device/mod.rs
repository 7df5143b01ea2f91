//! A device, which is also its own default stream.

pub(super) mod discovery;

use std::fmt;
use std::sync::Arc;

use super::launch::programs::Specialisations;
use super::launch::tuning::SharedTable;
use super::memory::pool::{Kind, Pool};
use super::stream::Owner;
use super::stream::timeline::Timeline;
use crate::backend::{self, Context, ProgramOptions};
use crate::base::Lock;
use crate::base::log::{self, Topic};
use crate::{
    Backend, Buffer, DeviceInfo, DeviceOptions, DeviceSlice, DeviceType, Element, Event, Graph, MathMode,
    MemoryStats, PinnedBuffer, Result, Stream,
};

/// A place to run kernels. It is cheap to clone, and the clones are the same device.
///
/// ```
/// let device = isokern::Device::from_env()?;
/// let buffer = device.upload(&[1_u32, 2, 3])?;
/// assert_eq!(buffer.to_vec()?, [1, 2, 3]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    pub(super) stream: Stream,
}

/// What a device's clones and streams share.
pub(super) struct DeviceState {
    pub context: &'static dyn Context,
    pub info: DeviceInfo,
    pub options: DeviceOptions,
    pub program_options: ProgramOptions,
    pub tuning: SharedTable,
    default_stream: Owner,
    pub pool: Arc<Pool>,
    pub pinned_pool: Arc<Pool>,
    /// In a test, the other streams: a fault must not vanish with its stream.
    kept_streams: Lock<Option<Vec<Arc<Owner>>>>,
    /// Dropped after the streams, which hold the programs that they have yet to run.
    pub specialisations: Specialisations,
}

impl Device {
    pub(super) fn new(backend: Backend, index: usize, options: &DeviceOptions) -> Result<Self> {
        let context = backend::context(backend, index)?;
        context.check_alive()?;
        let info = context.info(options);
        let program_options = ProgramOptions {
            math: options.math.unwrap_or_default().in_ir(),
            check_overflow: backend == Backend::Check && options.check_overflow.unwrap_or(true),
            check_nan: backend == Backend::Check && options.stop_at_nan.unwrap_or(false),
        };
        log::event(Topic::CREATE, &info.id, None, |line| {
            line.field("name", &info.name).field("math", format_args!("{:?}", program_options.math));
        });
        log::event(Topic::DEBUG_INFO, &info.id, None, |line| {
            line.field("architecture", &info.architecture).field("driver", &info.driver);
            line.field("warp_size", info.warp_size).field("features", info.features.names().join(","));
        });
        let state = Arc::new(DeviceState {
            context,
            options: options.clone(),
            program_options,
            tuning: SharedTable::new(options.tuning.clone()),
            specialisations: Specialisations::new(context),
            pool: Pool::new(context, Kind::Device, &info),
            pinned_pool: Pool::new(context, Kind::Pinned, &info),
            default_stream: Owner(Timeline::new(context, &info.id, context.stream(options)?, Arc::default())),
            kept_streams: Lock::default(),
            info,
        });
        Ok(Self::from_state(state))
    }

    pub(super) fn from_state(state: Arc<DeviceState>) -> Self {
        let timeline = state.default_stream.0.clone();
        Self { stream: Stream::new(state, timeline) }
    }

    pub(super) fn state(&self) -> &Arc<DeviceState> {
        &self.stream.device
    }

    /// What the device is, and what it can do.
    pub fn info(&self) -> &DeviceInfo {
        &self.state().info
    }

    /// The math mode of kernels that name none.
    pub fn math(&self) -> MathMode {
        self.state().options.math.unwrap_or_default()
    }

    /// Makes another stream, whose work may overlap with that of the others.
    ///
    /// # Errors
    /// Only if the driver refuses.
    pub fn create_stream(&self) -> Result<Stream> {
        let state = self.state();
        self.stream.logged(|| Ok(self.adopt(state.context.stream(&state.options)?)))
    }

    pub(super) fn adopt(&self, raw: Box<dyn backend::Stream>) -> Stream {
        let state = self.state();
        let ledger = self.stream.timeline.ledger.clone();
        let owner = Arc::new(Owner(Timeline::new(state.context, &state.info.id, raw, ledger)));
        if let Some(kept) = &mut *state.kept_streams.lock() {
            kept.push(owner.clone());
        }
        Stream::owning(state.clone(), owner)
    }

    /// Runs `work`, then waits for the default stream and each one that was made meanwhile. It fails on a
    /// fault that nobody was given.
    pub(crate) fn then_sync_all<R>(&self, work: impl FnOnce() -> R) -> Result<R> {
        *self.state().kept_streams.lock() = Some(Vec::new());
        let result = work();
        let kept = self.state().kept_streams.lock().take().unwrap_or_default();
        self.stream.timeline.close()?;
        kept.iter().try_for_each(|owner| owner.0.close())?;
        Ok(result)
    }

    /// How much memory this device's buffers take.
    pub fn memory(&self) -> MemoryStats {
        self.state().pool.stats()
    }

    /// Starts measuring [`MemoryStats::peak`] anew.
    pub fn reset_peak(&self) {
        self.state().pool.reset_peak();
    }

    /// Gives the memory of dropped buffers back to the driver, once the work that uses it has finished.
    pub fn trim(&self) {
        self.state().pool.trim();
        self.state().pinned_pool.trim();
    }
}

#[allow(clippy::missing_errors_doc, reason = "each links to the method that lists its errors")]
impl Device {
    /// [`Stream::upload`] on the default stream.
    pub fn upload<T: Element>(&self, values: &[T]) -> Result<Buffer<T>> {
        self.stream.upload(values)
    }

    /// [`Stream::zeros`] on the default stream.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.stream.zeros(len)
    }

    /// [`Stream::uninit`] on the default stream.
    pub fn uninit<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.stream.uninit(len)
    }

    /// [`Stream::write`] on the default stream.
    pub fn write<T: Element>(&self, buffer: &mut DeviceSlice<T>, values: &[T]) -> Result<()> {
        self.stream.write(buffer, values)
    }

    /// [`Stream::fill`] on the default stream.
    pub fn fill<T: DeviceType>(&self, buffer: &mut DeviceSlice<T>, value: T) -> Result<()> {
        self.stream.fill(buffer, value)
    }

    /// [`Stream::copy`] on the default stream.
    pub fn copy<T: Element>(&self, from: &DeviceSlice<T>, to: &mut DeviceSlice<T>) -> Result<()> {
        self.stream.copy(from, to)
    }

    /// [`Stream::upload_async`] on the default stream.
    pub fn upload_async<T: DeviceType>(&self, from: &PinnedBuffer<T>, to: &mut DeviceSlice<T>) -> Result<()> {
        self.stream.upload_async(from, to)
    }

    /// [`Stream::download_async`] on the default stream.
    pub fn download_async<T: DeviceType>(
        &self,
        from: &DeviceSlice<T>,
        to: &mut PinnedBuffer<T>,
    ) -> Result<()> {
        self.stream.download_async(from, to)
    }

    /// [`Stream::record`] on the default stream.
    pub fn record(&self) -> Result<Event> {
        self.stream.record()
    }

    /// [`Stream::wait`] on the default stream.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.stream.wait(event)
    }

    /// [`Stream::capture`] on the default stream.
    pub fn capture(&self, work: impl FnOnce(&Stream) -> Result<()>) -> Result<Graph> {
        self.stream.capture(work)
    }

    /// [`Stream::sync`] on the default stream. It does not wait for other streams.
    pub fn sync(&self) -> Result<()> {
        self.stream.sync()
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device").field("id", &self.info().id).field("name", &self.info().name).finish()
    }
}

/// Prints the name that opens it.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.info().id)
    }
}
