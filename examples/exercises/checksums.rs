//! `digest` comes from a library that is not async, and it blocks while it reads the file. The sums
//! are right, but every other task stands still while they are made.

pub async fn checksums(files: Vec<String>, digest: fn(&str) -> usize) -> Vec<usize> {
    let mut sums = Vec::new();
    for file in files {
        sums.push(async { digest(&file) }.await);
    }
    sums
}
