//! A network with only loopback, in which every address leads there and every packet is seen.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsRawFd, FromRawFd};

use mermaid_testkit::Home;

use crate::sandbox::unshare;

pub(super) const NAME_SERVER: &str = "192.0.2.53";

const TCP: u8 = 6;
const UDP: u8 = 17;

pub(super) struct Capture(File);

impl Capture {
    /// Moves this thread, and all that it starts from now on, to such a network.
    pub(super) fn isolate() -> (Self, Home) {
        unshare(libc::CLONE_NEWNET | libc::CLONE_NEWNS);
        let up = std::process::Command::new("ip").args(["link", "set", "lo", "up"]).status();
        assert!(up.unwrap().success());
        let home = crate::home();
        // Names must be looked up by packets, and not through a service of the machine's.
        home.sh(&format!(
            "ip route add local default dev lo; ip -6 route add local default dev lo
            mount --make-rprivate /; cd $TMPDIR
            echo nameserver {NAME_SERVER} > resolv.conf; echo hosts: files dns > nsswitch.conf
            echo 127.0.0.1 localhost > hosts
            for file in resolv.conf nsswitch.conf hosts; do mount --bind $file /etc/$file; done
            [ ! -d /run/nscd ] || mount -t tmpfs -o size=4k tmpfs /run/nscd"
        ));
        let kind = libc::SOCK_DGRAM | libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
        let everything = (libc::ETH_P_ALL as u16).to_be().into();
        // SAFETY: the call takes no pointers.
        let socket = unsafe { libc::socket(libc::AF_PACKET, kind, everything) };
        assert!(socket >= 0, "{}", std::io::Error::last_os_error());
        let room: libc::c_int = 1 << 29;
        // SAFETY: the option is an integer, which outlives the call.
        let set = unsafe {
            libc::setsockopt(
                socket,
                libc::SOL_SOCKET,
                libc::SO_RCVBUFFORCE,
                (&raw const room).cast(),
                4,
            )
        };
        assert_eq!(set, 0);
        // SAFETY: the descriptor is new, and nothing else owns it.
        (Self(unsafe { File::from_raw_fd(socket) }), home)
    }

    /// All that was tried since the last look, answered or not, such as `tcp 127.0.0.1:80`.
    pub(super) fn attempts(&mut self) -> BTreeSet<String> {
        let (mut attempts, mut packet) = (BTreeSet::new(), [0; 128]);
        loop {
            match self.0.read(&mut packet) {
                Ok(_) => attempts.extend(attempt(&packet)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => panic!("{error}"),
            }
        }
        let (mut counts, mut size) = ([0u32; 2], 8);
        // SAFETY: the statistics are two such numbers, and both pointers outlive the call.
        let got = unsafe {
            let (socket, counts) = (self.0.as_raw_fd(), counts.as_mut_ptr().cast());
            libc::getsockopt(
                socket,
                libc::SOL_PACKET,
                libc::PACKET_STATISTICS,
                counts,
                &raw mut size,
            )
        };
        assert_eq!((got, counts[1]), (0, 0), "packets were dropped");
        attempts
    }
}

/// Unset for a TCP packet that does not open a connection.
fn attempt(packet: &[u8; 128]) -> Option<String> {
    let (protocol, address, rest): (_, IpAddr, _) = if packet[0] >> 4 == 4 {
        let address = <[u8; 4]>::try_from(&packet[16..20]).unwrap();
        (packet[9], address.into(), &packet[usize::from(packet[0] & 0xf) * 4..])
    } else {
        (packet[6], <[u8; 16]>::try_from(&packet[24..40]).unwrap().into(), &packet[40..])
    };
    let to = SocketAddr::new(address, u16::from_be_bytes([rest[2], rest[3]]));
    const SYN: u8 = 0x02;
    const ACK: u8 = 0x10;
    match protocol {
        TCP => (rest[13] & (SYN | ACK) == SYN).then(|| format!("tcp {to}")),
        UDP => Some(format!("udp {to}")),
        other => Some(format!("protocol {other} to {address}")),
    }
}
