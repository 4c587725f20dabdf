//! Each GPU as a record, and one table of matrix instructions.
//!
//! The compiler asks a record for a figure or a feature, and never for the name of a chip:
//!
//! ```
//! use dotile_target::{Scalar, Target};
//!
//! let target: Target = "hip:gfx942".parse()?;
//! assert_eq!((target.wave_size, target.lds.bytes), (64, 65536));
//! let instruction = target.matrix_instruction([16, 16, 16], [Scalar::F16; 2], false).unwrap();
//! assert_eq!(instruction.cycles(target.matrix_unit), 16);
//! # Ok::<(), dotile_target::UnknownTarget>(())
//! ```

mod amd;
mod features;
mod latency;
mod lds;
mod matrix;
mod nvidia;
mod rates;
mod record;
mod registers;
mod scalar;
mod target;
mod tuning;

pub use features::{CopyEngine, Features, PackedDot};
pub use latency::Latencies;
pub use lds::{Lds, LdsOp};
pub use matrix::{MatrixFamily, MatrixInput, MatrixInstruction, MatrixOperandType, MatrixUnit};
pub use rates::Rates;
pub use record::{CACHE_LINE_BYTES, Gpu, MAX_THREADS, SECTOR_BYTES, Vendor, WIDEST_ACCESS_BYTES};
pub use registers::Registers;
pub use scalar::Scalar;
pub use target::{Target, UnknownTarget};
pub use tuning::{ConflictRemedy, CopyPipeline, Tuning};
