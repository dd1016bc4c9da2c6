//! SimKube's hash of a `spec`, for the `index`.

use std::hash::Hasher;

use serde_json::Value;
use siphasher::sip::SipHasher13;

/// The value that SimKube's tracer computes on a 64-bit little-endian machine.
pub fn spec_hash(spec: &Value) -> u64 {
    let mut hasher = SipHasher13::new();
    feed(spec, &mut hasher);
    hasher.finish()
}

fn feed(value: &Value, hasher: &mut SipHasher13) {
    match value {
        Value::Null => hasher.write(&[0; 8]),
        Value::Bool(flag) => hasher.write(&[u8::from(*flag)]),
        Value::Number(number) => {
            let integer = number.as_u64().or_else(|| number.as_i64().map(i64::cast_unsigned));
            // Adding 0 turns -0 into +0.
            let bits = integer.unwrap_or_else(|| (number.as_f64().unwrap_or_default() + 0.0).to_bits());
            hasher.write(&bits.to_le_bytes());
        }
        Value::String(text) => feed_text(text, hasher),
        Value::Array(items) => items.iter().for_each(|item| feed(item, hasher)),
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(key, _)| *key);
            for (key, field) in fields {
                feed_text(key, hasher);
                feed(field, hasher);
            }
        }
    }
}

fn feed_text(text: &str, hasher: &mut SipHasher13) {
    hasher.write(text.as_bytes());
    hasher.write(&[0xff]);
}

#[cfg(test)]
mod tests {
    #[test]
    fn matches_simkube() {
        assert_eq!(super::spec_hash(&serde_json::json!({ "replicas": 1 })), 4_687_724_064_370_454_213);
    }
}
