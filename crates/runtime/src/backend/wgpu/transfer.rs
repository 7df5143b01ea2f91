//! Copies and fills. wgpu moves whole words only, so a small shader moves the rest.

use std::num::NonZeroU64;

use isokern_compiler::back::Binding;

use super::batch::{Batch, SMALL_UPLOAD_BYTES};
use super::gpu::Allocation;
use super::link::Storage;
use super::pipeline::{Pipeline, Shader};
use super::receipts::Submission;
use super::staging::CHUNK_BYTES;
use super::stream::WgpuStream;
use crate::Result;
use crate::backend::{Pattern, Span, bulk, own};

/// Eight words a thread, which then reads its job once for all of them.
const BYTES_PER_GROUP: u64 = 64 * 32;

pub(super) fn storage(span: Span<'_>) -> &Storage {
    &own::<Allocation>(span.memory).storage
}

/// Splits a span into the bytes before its first whole word, its whole words, and the bytes after them.
fn split(span: Span<'_>) -> [Span<'_>; 3] {
    let head = (span.offset.next_multiple_of(4) - span.offset).min(span.len);
    let body = (span.len - head) & !3;
    [span.part(0, head), span.part(head, body), span.part(head + body, span.len - head - body)]
}

impl WgpuStream {
    /// # Safety
    /// `from` is valid for the span's length.
    pub(super) unsafe fn upload(&self, from: *const u8, to: Span<'_>) -> Result<()> {
        let [head, body, tail] = split(to);
        // SAFETY: every part lies within the span.
        let source = |offset: u64| unsafe { from.add((offset - to.offset) as usize) };
        let (link, staging, buffer) = (&self.gpu.link, &self.gpu.staging, &storage(to).buffer);
        if body.len > SMALL_UPLOAD_BYTES {
            for offset in (body.offset..tail.offset).step_by(CHUNK_BYTES as usize) {
                let len = CHUNK_BYTES.min(tail.offset - offset);
                // SAFETY: the chunk is mapped for that length.
                let chunk = staging
                    .filled(link, len, |to| unsafe { bulk::copy(source(offset), to, len as usize) })?;
                let mut batch = self.batch.lock();
                batch.encoder()?.copy_buffer_to_buffer(&chunk, 0, buffer, offset, len);
                let latest = batch.latest();
                staging.retire(chunk, batch.submit_through(latest)?);
            }
        } else if let Some(len) = NonZeroU64::new(body.len) {
            // SAFETY: the body lies within the span, and so many bytes are mapped.
            let fill = |to| unsafe { bulk::copy(source(body.offset), to, body.len as usize) };
            self.batch.lock().write(buffer, body.offset, len, fill)?;
        }
        for edge in [head, tail].into_iter().filter(|edge| edge.len > 0) {
            let mut word = [0; 4];
            // SAFETY: an edge lies within the span, and within one word.
            unsafe {
                source(edge.offset).copy_to(word[edge.offset as usize % 4..].as_mut_ptr(), edge.len as usize)
            };
            self.move_bytes(None, edge, u32::from_le_bytes(word))?;
        }
        Ok(())
    }

    /// # Safety
    /// `to` is valid for the span's length.
    pub(super) unsafe fn download(&self, from: Span<'_>, to: *mut u8) -> Result<()> {
        let (link, staging, end) = (&self.gpu.link, &self.gpu.staging, from.offset + from.len);
        let mut requests = (from.offset & !3..end).step_by(CHUNK_BYTES as usize).map(|offset| {
            let len = CHUNK_BYTES.min(end - offset).next_multiple_of(4);
            let mut batch = self.batch.lock();
            let landing = self.copy_out(&mut batch, &storage(from).buffer, offset, len)?;
            let number = batch.latest();
            // The host asks for the faults next, so they come along with the last chunk.
            if offset + len >= end {
                self.drain(&mut batch)?;
            }
            Ok::<_, crate::Error>((offset, len, (landing, batch.submit_through(number)?)))
        });
        let mut next = requests.next().transpose()?;
        while let Some((offset, len, (landing, submission))) = next {
            // The device fills the next chunk while the host empties this one.
            next = requests.next().transpose()?;
            let wanted = from.offset.max(offset)..end.min(offset + len);
            staging.collect(link, landing, len, submission, |bytes| {
                let bytes = &bytes[(wanted.start - offset) as usize..(wanted.end - offset) as usize];
                // SAFETY: the wanted bytes lie within the span.
                unsafe {
                    bulk::copy(bytes.as_ptr(), to.add((wanted.start - from.offset) as usize), bytes.len())
                };
            })?;
        }
        Ok(())
    }

    /// Submits a copy of whole words to a buffer that the host can read.
    pub(super) fn request(
        &self,
        batch: &mut Batch,
        from: &wgpu::Buffer,
        offset: u64,
        len: u64,
    ) -> Result<(wgpu::Buffer, Option<Submission>)> {
        Ok((self.copy_out(batch, from, offset, len)?, batch.submit_through(batch.latest())?))
    }

    fn copy_out(
        &self,
        batch: &mut Batch,
        from: &wgpu::Buffer,
        offset: u64,
        len: u64,
    ) -> Result<wgpu::Buffer> {
        let landing = self.gpu.staging.landing(&self.gpu.link, len)?;
        batch.encoder()?.copy_buffer_to_buffer(from, offset, &landing, 0, len);
        Ok(landing)
    }

    pub(super) fn fill_span(&self, to: Span<'_>, pattern: Pattern) -> Result<()> {
        let word = match pattern {
            Pattern::Byte(byte) => u32::from_le_bytes([byte; 4]),
            Pattern::Word(word) => word,
        };
        let [head, body, tail] = split(to);
        if word != 0 || body.len == 0 {
            return self.move_bytes(None, to, word);
        }
        self.batch.lock().encoder()?.clear_buffer(&storage(to).buffer, body.offset, Some(body.len));
        [head, tail]
            .into_iter()
            .filter(|edge| edge.len > 0)
            .try_for_each(|edge| self.move_bytes(None, edge, 0))
    }

    pub(super) fn copy_span(&self, from: Span<'_>, to: Span<'_>) -> Result<()> {
        if !(from.offset | to.offset | to.len).is_multiple_of(4) {
            return self.move_bytes(Some(from), to, 0);
        }
        let (source, destination) = (&storage(from).buffer, &storage(to).buffer);
        self.batch.lock().encoder()?.copy_buffer_to_buffer(
            source,
            from.offset,
            destination,
            to.offset,
            to.len,
        );
        Ok(())
    }

    /// Copies `from`; without it, repeats `pattern` in every word.
    fn move_bytes(&self, from: Option<Span<'_>>, to: Span<'_>, pattern: u32) -> Result<()> {
        let job = [
            to.offset as u32,
            to.len as u32,
            from.map_or(0, |from| from.offset as u32),
            pattern,
            from.is_some().into(),
        ];
        let (pipeline, no_source) = self.gpu.byte_mover.get_or_make((), || {
            let buffer = |number| Binding::Buffer { number, writable: number == 0 };
            let shader = Shader {
                name: "move_bytes",
                text: include_str!("move_bytes.wgsl"),
                entry: "main",
                bindings: &[buffer(0), buffer(1), Binding::Arguments],
                tables: &[],
                argument_bytes: size_of_val(&job) as u32,
                has_immediates: false,
                math: Default::default(),
            };
            // SAFETY: it stays within the spans of its job, rounded to words.
            Ok((unsafe { Pipeline::new(&self.gpu.link, shader)? }, self.gpu.link.storage(4)?))
        })?;
        let buffers = [(storage(to), 0), (from.map_or(no_source, storage), 0)];
        let groups = (to.len / BYTES_PER_GROUP + 1).min(self.gpu.groups_per_dispatch.into()) as u32;
        self.batch.lock().dispatch(pipeline, &buffers, bytemuck::cast_slice(&job), [groups, 1, 1])
    }
}
