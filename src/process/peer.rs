//! Whose process is at the other end of a connection on loopback.

use std::{
    fs,
    net::{SocketAddr, SocketAddrV4},
};

use super::command::Cmd;

/// Whether the socket at `client`, which is connected to our `server`, belongs to this user. Root's counts
/// too, since root can read our memory, and forwards connections on some systems.
pub fn is_own_connection(client: SocketAddr, server: SocketAddr) -> bool {
    let (SocketAddr::V4(client), SocketAddr::V4(server)) = (client, server) else { return false };
    let user = rustix::process::geteuid().as_raw();
    if cfg!(target_os = "linux") {
        let tables =
            ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().filter_map(|it| fs::read_to_string(it).ok());
        return tables.filter_map(|table| owner_in(&table, client, server)).any(|it| it == user || it == 0);
    }
    let sockets = Cmd::new("/usr/sbin/lsof").args([
        "-nP",
        "-Fn",
        "-a",
        &format!("-u{user}"),
        &format!("-iTCP@{client}"),
    ]);
    sockets
        .output()
        .is_ok_and(|listed| listed.text().lines().any(|line| line == format!("n{client}->{server}")))
}

/// The user id of an established socket in one of Linux's tables. An IPv6 socket's address ends in the IPv4 one.
fn owner_in(table: &str, client: SocketAddrV4, server: SocketAddrV4) -> Option<u32> {
    const ESTABLISHED: &str = "01";
    let [client, server] =
        [client, server].map(|it| format!("{:08X}:{:04X}", u32::from_ne_bytes(it.ip().octets()), it.port()));
    table.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, remote, ESTABLISHED, _, _, _, user, ..]
            if local.ends_with(&client) && remote.ends_with(&server) =>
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
    fn the_owner_is_that_of_the_clients_end_while_it_is_open() {
        let table = "\
            0: 0100007F:1F90 0100007F:C000 01 00000000:00000000 00:00000000 00000000  1000 0 11\n\
            1: 0100007F:C000 0100007F:1F90 01 00000000:00000000 00:00000000 00000000  1001 0 12\n\
            2: 0100007F:C001 0100007F:1F90 06 00000000:00000000 03:00000000 00000000     0 0 0\n";
        let at = |port| SocketAddrV4::new([127, 0, 0, 1].into(), port);
        assert_eq!(owner_in(table, at(0xC000), at(8080)), Some(1001));
        assert_eq!(owner_in(table, at(0xC001), at(8080)), None);
    }
}
