//! What a URL leads to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use url::{Host, Url};

/// Longer than any real link.
const MAX_URL_BYTES: usize = 8000;

/// `text` as a URL that may be fetched, less its fragment. It may be relative to `base`. The error
/// goes after the URL, as the rest of a sentence.
pub(super) fn parse(text: &str, base: Option<&Url>) -> Result<Url, &'static str> {
    let url = Url::options().base_url(base).parse(text).ok();
    let mut url = url
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("is not a URL that starts with http:// or https://")?;
    url.set_fragment(None);
    if !url.username().is_empty() || url.password().is_some() {
        Err("holds a user name or password, which web_fetch never sends")
    } else if url.as_str().len() > MAX_URL_BYTES {
        Err("is over 8000 characters long")
    } else {
        Ok(url)
    }
}

/// The name in lower case, or the address.
pub(super) fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

/// The address that `url` spells out, so that no name server can change it.
pub(super) fn fixed(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
        Host::Domain(name) => (name.trim_end_matches('.').rsplit('.').next() == Some("localhost"))
            .then_some(Ipv4Addr::LOCALHOST.into()),
    }
}

/// Whether `url` spells out this machine.
pub(super) fn is_loopback(url: &Url) -> bool {
    fixed(url).is_some_and(|it| it.is_loopback() || it.is_unspecified())
}

/// The addresses of `url`, unless any is not public. A name that is not found has none.
pub(super) async fn public(url: &Url) -> Option<Vec<SocketAddr>> {
    // Port 0 stands for the URL's own.
    let addresses: Vec<_> = match fixed(url) {
        Some(address) => vec![(address, 0).into()],
        None => tokio::net::lookup_host((host(url), 0)).await.into_iter().flatten().collect(),
    };
    addresses.iter().all(|it| is_public(it.ip())).then_some(addresses)
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_special = matches!(
        address.octets(),
        // "This network", and multicast with all that is reserved above it.
        [0 | 224.., ..]
        // Shared by a carrier or a VPN, and home to Alibaba Cloud's metadata.
        | [100, 64..=127, ..]
        // Protocol assignments, and benchmarking.
        | [192, 0, 0, _] | [198, 18 | 19, ..]
        // Azure's host agent.
        | [168, 63, 129, 16]
    );
    !(is_special || address.is_loopback() || address.is_private() || address.is_link_local())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address inside.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4((u32::from(high) << 16 | u32::from(low)).into())
        }
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_open_internet_is_public() {
        let check = |host: &&str| {
            is_public(fixed(&parse(&format!("http://{host}/"), None).unwrap()).unwrap())
        };
        let private = "localhost LOCALHOST. a.localhost 127.1 0x7f000001 2130706433 0.0.0.0 \
            10.1.2.3 172.31.0.1 192.168.0.1 169.254.169.254 100.100.100.200 168.63.129.16 \
            192.0.0.192 224.0.0.1 255.255.255.255 [::] [::1] [::ffff:10.0.0.1] [fe80::1] \
            [fd00:ec2::254] [ff02::1] [64:ff9b::a9fe:a9fe] [2002:7f00:1::]";
        assert_eq!(private.split(' ').find(check), None);
        let public = "192.0.2.1 172.32.0.1 100.128.0.1 [2001:db8::1] [64:ff9b::c000:201]";
        assert_eq!(public.split(' ').find(|host| !check(host)), None);
        assert_eq!(fixed(&parse("http://localhost.test", None).unwrap()), None);
    }
}
