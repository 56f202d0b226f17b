//! Tests through the public interface, in one binary so that it is linked once.

mod assessment;
mod backbones;
mod boxes;
mod caching;
mod collections;
mod common;
mod config;
mod evaluation;
mod features;
mod label_files;
mod label_folders;
mod labels;
mod measurements;
mod model;
mod naive;
mod names;
mod neighbors;
mod pipeline;
mod rerank;
mod review;
mod sites;
mod stored;
mod suggestions;
mod supplied;
