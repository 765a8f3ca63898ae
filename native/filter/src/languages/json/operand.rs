//! The operands that have a form of their own.

use super::each;
use super::text::{Json, Member, Shape};
use crate::languages::predicate::bucket::{Buckets, Hashing};
use crate::languages::predicate::time::instant;
use crate::languages::refusal::{Refusal, excerpt, suggest};
use crate::limits;
use crate::value::{Kind, Literal};
use ipnet::{IpNet, Ipv4Net};

pub(crate) fn string(json: &Json) -> Result<&str, Refusal> {
    let hint = match json.kind() {
        Kind::Array => r#"for any of several, write {"$or": [{"field": ...}, {"field": ...}]}"#,
        _ => "put it in double quotes",
    };
    json.as_str().ok_or_else(|| json.unexpected("a string", hint))
}

pub(crate) fn boolean(json: &Json) -> Result<bool, Refusal> {
    match json.shape {
        Shape::Scalar(Literal::Bool(b)) => Ok(b),
        _ => Err(json.unexpected("a boolean", "write true or false")),
    }
}

fn integer(json: &Json) -> Option<i128> {
    if let Shape::Scalar(Literal::Number(number)) = json.shape {
        number.exact_integer()
    } else {
        None
    }
}

pub(super) fn size(json: &Json) -> Result<u64, Refusal> {
    integer(json).and_then(|n| n.try_into().ok()).ok_or_else(|| {
        let hint = r#"for "more than 2 elements", write {"list.2": {"$exists": true}}"#;
        Refusal::new("$size takes a whole number, 0 or more", hint).at(json.offset)
    })
}

pub(super) fn modulus(json: &Json) -> Result<[i128; 2], Refusal> {
    let operands: Option<Vec<_>> =
        json.elements().and_then(|list| list.iter().map(integer).collect());
    match operands.as_deref() {
        Some(&[divisor, remainder]) if divisor != 0 => Ok([divisor, remainder]),
        _ => Err(Refusal::new(
            "$mod takes two integers, the first not zero",
            "write [divisor, remainder]",
        )
        .at(json.offset)),
    }
}

/// One bit for each type that is named.
pub(super) fn kinds(json: &Json) -> Result<u8, Refusal> {
    let hint = r#"use string, number, bool, null, object or array; for a field called $type, write "a.$type""#;
    let names =
        json.elements().filter(|names| !names.is_empty()).unwrap_or(std::slice::from_ref(json));
    names.iter().try_fold(0, |kinds, json| {
        let name = json.as_str().ok_or_else(|| json.unexpected("the name of a type", hint))?;
        let named = |kind: &Kind| kind.name() == name || (*kind == Kind::Boolean && name == "bool");
        match Kind::ALL.into_iter().find(named) {
            Some(kind) => Ok(kinds | 1 << kind as u8),
            None => {
                Err(Refusal::new(format!(r#"unknown type "{}""#, excerpt(name)), hint)
                    .at(json.offset))
            }
        }
    })
}

pub(super) fn options<'j>(members: &[&'j Member]) -> Result<&'j str, Refusal> {
    match members {
        [] => Ok(""),
        [only] => only
            .value
            .as_str()
            .filter(|letters| letters.chars().all(|c| "imsx".contains(c)))
            .ok_or_else(|| {
                Refusal::new("unknown regex options", "write a string of the letters i, m, s and x")
                    .at(only.value.offset)
            }),
        [_, second, ..] => {
            Err(Refusal::new("$options is repeated", "put (?i) in each regex").at(second.offset))
        }
    }
}

pub(super) fn time(json: &Json) -> Result<Literal, Refusal> {
    json.as_str().and_then(instant).map(Literal::String).ok_or_else(|| {
        Refusal::new(
            "not an RFC 3339 time",
            r#"write it as "2026-05-01T10:00:00Z", with the offset"#,
        )
        .at(json.offset)
    })
}

pub(super) fn network(json: &Json) -> Result<IpNet, Refusal> {
    match string(json)?.parse::<IpNet>() {
        Ok(network) if network != network.trunc() => Err(Refusal::new(
            "the network has host bits",
            format!("did you mean {}?", network.trunc()),
        )
        .at(json.offset)),
        _ => enclosing_network(json),
    }
}

/// The same without any host bits that it has.
pub(crate) fn enclosing_network(json: &Json) -> Result<IpNet, Refusal> {
    let refusal =
        || Refusal::new("not a network", "write it as 10.0.0.0/8 or 2001:db8::/32").at(json.offset);
    let network = string(json)?.parse::<IpNet>().map_err(|_| refusal())?.trunc();
    // Mapped addresses are read as IPv4, so a network of them has to be too.
    let mapped = match network {
        IpNet::V6(v6) => v6.addr().to_ipv4_mapped().zip(v6.prefix_len().checked_sub(96)),
        IpNet::V4(_) => None,
    };
    Ok(mapped
        .and_then(|(address, bits)| Ipv4Net::new(address, bits).ok())
        .map_or(network, IpNet::V4))
}

pub(super) fn buckets(json: &Json) -> Result<Buckets, Refusal> {
    const NAMES: [&str; 3] = ["buckets", "in", "seed"];
    const FORM: &str = r#"write {"buckets": 8, "in": [3]}"#;
    let mut given = [None; NAMES.len()];
    for member in json.members().ok_or_else(|| json.unexpected("an object", FORM))? {
        let name = excerpt(&member.name);
        let refusal = match NAMES.iter().position(|known| *known == member.name) {
            Some(position) if given[position].replace(&member.value).is_none() => continue,
            Some(_) => Refusal::new(format!("{name} is repeated"), "give it once"),
            None => Refusal::new(
                format!("$hash has no member {name}"),
                suggest(&member.name, NAMES, FORM),
            ),
        };
        return Err(refusal.at(member.offset));
    }
    let [Some(buckets), Some(wanted), seed] = given else {
        return Err(Refusal::new("$hash needs buckets and in", FORM).at(json.offset));
    };
    let whole = |json: &Json, what: &str, least: u64, most: u64| {
        integer(json)
            .and_then(|n| u64::try_from(n).ok())
            .filter(|n| (least..=most).contains(n))
            .ok_or_else(|| {
                Refusal::new(
                    format!("not {what}"),
                    format!("write a whole number from {least} to {most}"),
                )
                .at(json.offset)
            })
    };
    let buckets = whole(buckets, "a number of buckets", 1, limits::HASH_BUCKETS.into())?;
    let seed = seed.map_or(Ok(0), |seed| whole(seed, "a seed", 0, u64::MAX))?;
    let wanted = wanted.elements().filter(|list| !list.is_empty());
    let wanted = wanted.ok_or_else(|| {
        Refusal::new("in takes a list of one or more buckets", FORM).at(json.offset)
    })?;
    let mut wanted = each(wanted, |one| {
        whole(one, "one of the buckets", 0, buckets - 1).map(|bucket| bucket as u32)
    })?;
    wanted.sort_unstable();
    Ok(Buckets { hashing: Hashing { buckets: buckets as u32, seed }, wanted: wanted[..].into() })
}
