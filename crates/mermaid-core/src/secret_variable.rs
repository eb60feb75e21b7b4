//! Which variables and settings hold keys and passwords.

use heck::ToShoutySnakeCase;

/// A name that ends so is a secret's.
const SECRET_ENDINGS: [&str; 5] = ["KEY", "TOKEN", "AUTH", "COOKIE", "CREDENTIAL"];
/// So is one with this anywhere in it.
const SECRET_PIECES: [&str; 2] = ["SECRET", "PASSW"];
/// These count only as whole words.
#[rustfmt::skip]
const SECRET_WORDS: [&str; 8] = [
    "KEY", "APIKEY", "PASS", "PASSPHRASE", "PWD", "CREDENTIALS", "SALT", "AUTHORIZATION",
];
/// At its end, these make a name that is about a secret, and is not one.
#[rustfmt::skip]
const PLAIN_ENDINGS: [&str; 16] = [
    "ID", "NAME", "PATH", "FILE", "DIR", "URL", "URI", "HOST", "TTL", "EXPIRY", "LENGTH", "LIMIT",
    "TYPE", "HEADER", "PREFIX", "ALGORITHM",
];

/// Whether a variable, header or setting of this name, in any spelling, usually holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let (whole, words) = (name.to_uppercase(), name.to_shouty_snake_case());
    let words: Vec<_> = words.split('_').collect();
    let is_telling = SECRET_ENDINGS.iter().any(|it| whole.ends_with(it))
        || SECRET_PIECES.iter().any(|it| whole.contains(it))
        || words.iter().any(|word| SECRET_WORDS.contains(word) || word.ends_with("TOKEN"));
    // Masking a plain value garbles the code that holds it, and git needs its variables.
    let is_plain = match words[..] {
        ["PWD"] | ["GIT", "CONFIG", "KEY", _] => true,
        [.., "ID" | "URL" | "URI"] if words.contains(&"SECRET") => false,
        [.., last] => PLAIN_ENDINGS.contains(&last) || words.contains(&"PUBLIC"),
        [] => true,
    };
    is_telling && !is_plain
}

/// The password in a value such as `postgres://me:password@host`, as it is written there.
pub fn password_in_url(value: &str) -> Option<&str> {
    Some(value.split_once("://")?.1.rsplit_once('@')?.0.split_once(':')?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_secrets_are_told_from_names_that_only_resemble_them() {
        let secret = "OPENAI_API_KEY hf_token clientSecret PGPASSWORD MYSQL_PWD KEY_2 _auth Cookie \
            VAULT_SECRET_ID";
        let plain = "PATH KEYBOARD KEY_PATH TOKEN_TTL GIT_AUTHOR_NAME SSH_AUTH_SOCK XAUTHORITY \
            PUBLIC_KEY PASSWORD_RESET_URL SECRET_TTL PWD GIT_CONFIG_KEY_0";
        assert_eq!(secret.split(' ').find(|name| !is_secret_name(name)), None);
        assert_eq!(plain.split(' ').find(|name| is_secret_name(name)), None);
    }
}
