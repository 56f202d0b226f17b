//! Turns images into features with a pretrained backbone.
//!
//! 1. [`Checkpoint::find`] finds a backbone's files, in a folder or on Hugging Face.
//! 2. [`Checkpoint::load`] describes the network as a [`Program`](program::Program) and hands it to a [`Backend`].
//! 3. [`decode`](decode::decode) and [`Preprocessing::apply`] make an [`Input`] of an image file.
//! 4. The backend's [`Executor`] runs batches of inputs. A [`Batcher`] forms them from the work of many threads.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use kinlabel_embed::{Checkpoint, Cpu, Precision, decode};
//!
//! let checkpoint = Checkpoint::find("dinov2-small", Arc::new(()))?;
//! let weights = std::fs::read(&checkpoint.weights_paths()[0])?;
//! let executor = checkpoint.load(&[&weights], &Cpu::new(Precision::F32, true))?;
//!
//! let preprocessing = checkpoint.preprocessing();
//! let file = std::fs::read("cat.jpg")?;
//! let input = decode::decode(&file, preprocessing.needed_side(), |picture| preprocessing.apply(&picture))?;
//! let outputs = executor.run(&[input])?;
//! let features = outputs[0].row(0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![deny(missing_docs)]

mod backend;
mod checkpoint;
pub mod decode;
mod error;
mod families;
mod grid;
mod input;
pub mod limits;
mod params;
mod precision;
mod preprocess;
mod probe;
pub mod program;
mod provenance;
mod subject;
mod thumbnail;

pub use backend::batcher::Batcher;
pub use backend::cpu::Cpu;
pub use backend::{Arithmetic, Backend, Executor, Output, check_inputs};
pub use checkpoint::{Checkpoint, DownloadProgress, TokenizerFiles};
pub use error::{Error, Result};
pub use families::Readout;
pub use input::{Input, InputShape};
pub use params::{BACKBONES, EmbedParams, Framing};
pub use precision::Precision;
pub use preprocess::Preprocessing;
pub use probe::backends_agree;
pub use provenance::Provenance;
pub use subject::{PixelBox, SubjectBox};
pub use thumbnail::{grey_thumbnail, thumbnail};
