//! Buffers bytes on their way from one socket to another. A connection has a pipe only while bytes are in it, so an
//! idle connection needs no buffer and no extra file descriptors.

use std::cell::RefCell;
use std::io;

use tokio::net::TcpStream;

const CAPACITY: usize = 256 << 10;
const MOST_SPARE: usize = 16;

thread_local! {
    static SPARE: RefCell<Vec<Pipe>> = const { RefCell::new(Vec::new()) };
}

pub struct Pipe {
    store: Store,
    length: usize,
}

impl Pipe {
    pub fn take() -> io::Result<Self> {
        SPARE.with_borrow_mut(Vec::pop).map_or_else(|| Ok(Self { store: Store::new()?, length: 0 }), Ok)
    }

    /// Only an empty pipe is used again, so no connection gets another's bytes.
    pub fn give_back(self) {
        SPARE.with_borrow_mut(|spare| {
            if self.is_empty() && spare.len() < MOST_SPARE {
                spare.push(self);
            }
        });
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Call this only on an empty pipe. At the end of the stream, the pipe stays empty.
    pub fn fill(&mut self, from: &TcpStream) -> io::Result<()> {
        self.length = self.store.read(from)?;
        Ok(())
    }

    /// Returns how many bytes went out.
    pub fn drain(&mut self, to: &TcpStream) -> io::Result<usize> {
        let written = self.store.write(to, self.length)?;
        self.length -= written;
        if written == 0 { Err(io::ErrorKind::WriteZero.into()) } else { Ok(written) }
    }
}

#[cfg(target_os = "linux")]
use spliced::Store;

/// The bytes stay in the kernel.
#[cfg(target_os = "linux")]
mod spliced {
    use std::io;
    use std::os::fd::OwnedFd;

    use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};
    use tokio::net::TcpStream;

    pub struct Store {
        outlet: OwnedFd,
        inlet: OwnedFd,
    }

    impl Store {
        pub fn new() -> io::Result<Self> {
            let (outlet, inlet) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
            // The kernel refuses this once a user's pipes exceed a total size. A small pipe still works, only more
            // slowly.
            let _ = fcntl_setpipe_size(&inlet, super::CAPACITY);
            Ok(Self { outlet, inlet })
        }

        pub fn read(&mut self, from: &TcpStream) -> io::Result<usize> {
            Ok(splice(from, None, &self.inlet, None, super::CAPACITY, SpliceFlags::NONBLOCK)?)
        }

        pub fn write(&mut self, to: &TcpStream, left: usize) -> io::Result<usize> {
            Ok(splice(&self.outlet, None, to, None, left, SpliceFlags::NONBLOCK)?)
        }
    }
}

#[cfg(not(target_os = "linux"))]
use copied::Store;

/// Other systems have no `splice`. The gateway runs there only to be tried out.
#[cfg(not(target_os = "linux"))]
mod copied {
    use std::io;

    use tokio::net::TcpStream;

    pub struct Store(Vec<u8>);

    impl Store {
        pub fn new() -> io::Result<Self> {
            Ok(Self(Vec::with_capacity(super::CAPACITY)))
        }

        pub fn read(&mut self, from: &TcpStream) -> io::Result<usize> {
            self.0.clear();
            Ok(rustix::io::read(from, rustix::buffer::spare_capacity(&mut self.0))?)
        }

        pub fn write(&mut self, to: &TcpStream, left: usize) -> io::Result<usize> {
            Ok(rustix::io::write(to, &self.0[self.0.len() - left..])?)
        }
    }
}
