//! Shows the code that launches would run.

use crate::host::stream::command::Command;
use crate::{Device, Inspection, Result, Stream};

impl Device {
    /// The code of each launch that `work` queues, in order: its source, the checks that remain, and what it takes of the
    /// GPU. The work is [captured](Stream::capture), and does not run.
    ///
    /// ```no_run
    /// use isokern::prelude::*;
    ///
    /// #[kernel]
    /// fn gather(places: &[u32], x: &[f32], y: &mut Global<f32>) {
    ///     let i = get_global_id(0);
    ///     y[i] = x[places[i] as usize];
    /// }
    ///
    /// let device = Device::open("cuda")?;
    /// let (places, x, mut y) = (device.zeros(256)?, device.zeros(9)?, device.zeros(256)?);
    /// let launches = device.inspect(|queue| gather::launch(queue, Grid::new(1, 256), &places, &x, &mut y))?;
    /// assert_eq!(launches[0].checks[0].subject, "index into `x`");
    /// # Ok::<(), isokern::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Stream::capture`] and a kernel's `launch`; also `MissingFeature` on `cpu` and `check`, which generate no code.
    pub fn inspect(&self, work: impl FnOnce(&Stream) -> Result<()>) -> Result<Vec<Inspection>> {
        let inspect = |command| {
            let Command::Launch(mut launch, buffers) = command else { return None };
            let spans = Vec::from_iter(buffers.iter().map(|buffer| buffer.extent.span()));
            Some(self.state().context.inspect(&launch.for_backend(&spans)))
        };
        let commands = self.stream.record_commands(work)?;
        self.stream.logged(|| commands.into_iter().filter_map(inspect).collect())
    }
}
