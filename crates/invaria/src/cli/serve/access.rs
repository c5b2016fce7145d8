//! Who may use the playground: whoever knows its secret path, and the user who started it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::net::{SocketAddr, TcpStream};

use sha2::{Digest, Sha256};

/// Whether the system tells whose a connection is.
pub const KNOWS_OWNERS: bool = cfg!(target_os = "linux");

pub struct Access {
    pub token: String,
}

impl Access {
    pub fn new() -> io::Result<Access> {
        let mut bytes = [0; 16];
        File::open("/dev/urandom")?.read_exact(&mut bytes)?;
        Ok(Access { token: format!("{:032x}", u128::from_le_bytes(bytes)) })
    }

    /// `path` without the token, if the client at the other end of `stream` is let in.
    pub fn admit<'a>(&self, path: &'a str, stream: &TcpStream) -> Option<&'a str> {
        let (token, rest) = path.get(1..)?.split_at_checked(self.token.len()).unwrap_or_default();
        // The time that it takes to compare hashes tells nothing about the token.
        if Sha256::digest(token) == Sha256::digest(&self.token) {
            return Some(rest);
        }
        let ends = [stream.peer_addr().ok()?, stream.local_addr().ok()?];
        let mut tables =
            ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(fs::read_to_string);
        // SAFETY: `geteuid` takes nothing, and cannot fail.
        (tables.find_map(|table| owner(&table, ends))? == unsafe { libc::geteuid() })
            .then_some(path)
    }
}

/// The user whose socket has these `ends`, near and far, in one of Linux's tables of sockets.
fn owner(table: &str, ends: [SocketAddr; 2]) -> Option<u32> {
    let [Some(near), Some(far)] = ends.map(|end| match end {
        SocketAddr::V4(end) => {
            Some(format!("{:08X}:{:04X}", u32::from_ne_bytes(end.ip().octets()), end.port()))
        }
        SocketAddr::V6(_) => None,
    }) else {
        return None;
    };
    // An IPv6 socket has an IPv4 address as the end of its own. A socket that was closed has no
    // inode, and may be listed as root's.
    table.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, from, to, _, _, _, _, user, _, inode, ..]
            if from.ends_with(&near) && to.ends_with(&far) && inode != "0" =>
        {
            user.parse().ok()
        }
        _ => None,
    })
}

#[cfg(all(test, target_endian = "little"))]
mod tests {
    use super::*;

    #[test]
    fn the_owner_is_that_of_the_clients_open_socket() {
        let table = "sl local_address rem_address st tx_queue rx_queue tr tm->when retrnsmt uid timeout inode
            0: 0100007F:1F90 0100007F:C000 01 00000000:00000000 00:00000000 00000000 1000 0 71 1
            1: 0100007F:C000 0100007F:1F90 01 00000000:00000000 00:00000000 00000000 1001 0 72 1
            2: 0100007F:C001 0100007F:1F90 05 00000000:00000000 03:00001770 00000000    0 0  0 3";
        let from = |port| owner(table, [port, 8080].map(|port| ([127, 0, 0, 1], port).into()));
        assert_eq!([0xC000, 0xC001, 0xC002].map(from), [Some(1001), None, None]);
    }
}
