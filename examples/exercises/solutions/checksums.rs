//! An `async` block round a blocking call changes nothing. The call needs another thread.

pub async fn checksums(files: Vec<String>, digest: fn(&str) -> usize) -> Vec<usize> {
    let start = |file: String| unpolled::spawn_blocking(move || digest(&file));
    let jobs: Vec<_> = files.into_iter().map(start).collect();
    let mut sums = Vec::new();
    for job in jobs {
        sums.push(job.await.expect("the digest panicked"));
    }
    sums
}
