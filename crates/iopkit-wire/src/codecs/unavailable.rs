//! The codec of an external decoder that cannot be used. Each call returns an error.

use iopkit_ir::Message;

use crate::{Addresses, Codec, CodecError, Decoded, DecoderProblem, Side};

pub struct UnavailableCodec {
    pub command: String,
    pub create_problem: fn() -> DecoderProblem,
}

impl UnavailableCodec {
    fn build_error(&self) -> CodecError {
        CodecError::Process { command: self.command.clone(), problem: (self.create_problem)() }
    }
}

impl Codec for UnavailableCodec {
    fn decode(&mut self, _: Side, _: &[u8]) -> Result<Decoded, CodecError> {
        Err(self.build_error())
    }

    fn encode(&mut self, _: Side, _: &Message, _: Addresses) -> Result<Vec<u8>, CodecError> {
        Err(self.build_error())
    }
}
