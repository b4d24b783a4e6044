//! A stream carries numbers of four bytes each. `next` is called under a timeout, and now and then
//! it gives a number that nobody sent. Make it cancel safe.

use std::io;

use futures_lite::{AsyncRead, AsyncReadExt};

pub struct Frames<R> {
    stream: R,
}

impl<R: AsyncRead + Unpin> Frames<R> {
    pub fn new(stream: R) -> Self {
        Self { stream }
    }

    pub async fn next(&mut self) -> io::Result<u32> {
        let mut bytes = [0; 4];
        self.stream.read_exact(&mut bytes).await?;
        Ok(u32::from_be_bytes(bytes))
    }
}
