//! A change of sample rate whose state is plain data.
//!
//! The library's resampler overlaps and adds, so a block's output depends on that block and the one before. A feed
//! therefore keeps only its last block, and one resampler serves any number of feeds.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _};
use serde::{Deserialize, Serialize};

/// Blocks of about 20 ms: longer ones would cut more sharply and answer later.
const BLOCKS_A_SECOND: u32 = 50;

/// The filter from one rate to another.
#[derive(Debug)]
pub(super) struct Resampler {
    fft: Fft<f32>,
    block: Vec<f32>,
}

/// One feed's samples on their way through a [`Resampler`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Resampling {
    /// The last block that was converted, if there was one, and the start of the next.
    pub input: Vec<f32>,
    started: bool,
}

impl Resampler {
    pub fn new(from: u32, to: u32) -> Self {
        let fft = Fft::new(from as usize, to as usize, (from / BLOCKS_A_SECOND) as usize, 1, FixedSync::Both)
            .expect("the rates are not zero");
        Self { block: vec![0.0; fft.fft_size_out()], fft }
    }

    /// Converts the whole blocks in `feed`, and appends them to `out` without the filter's delay.
    pub fn convert(&mut self, feed: &mut Resampling, out: &mut Vec<f32>) {
        let size = self.fft.fft_size_in();
        let blocks = feed.input.len() / size;
        if blocks <= usize::from(feed.started) {
            return;
        }
        self.fft.reset();
        for (number, block) in feed.input.chunks_exact(size).enumerate() {
            let length = self.block.len();
            let input = InterleavedSlice::new(block, 1, size).expect("it has that size");
            let mut output = InterleavedSlice::new_mut(&mut self.block, 1, length).expect("it has that size");
            self.fft.process_into_buffer(&input, &mut output, None).expect("the sizes are the resampler's own");
            if number > 0 {
                out.extend_from_slice(&self.block);
            } else if !feed.started {
                out.extend_from_slice(&self.block[self.fft.output_delay()..]);
            }
        }
        feed.input.drain(..(blocks - 1) * size);
        feed.started = true;
    }

    /// Appends all that `feed` still holds to `out`.
    pub fn finish(&mut self, mut feed: Resampling, out: &mut Vec<f32>) {
        let (size, started) = (self.fft.fft_size_in(), usize::from(feed.started));
        let waiting = (feed.input.len() - started * size) * self.block.len() / size;
        let length = out.len() + waiting + started * self.fft.output_delay();
        feed.input.resize(feed.input.len() + 2 * size, 0.0);
        self.convert(&mut feed, out);
        out.truncate(length);
    }
}
