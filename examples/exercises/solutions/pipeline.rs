//! The producer waited for room, and the one task that could make room waited for the producer.

pub async fn sum_of_squares(count: u32) -> u32 {
    let (sender, squares) = async_channel::bounded(4);
    let producer = unpolled::spawn(async move {
        for n in 1..=count {
            sender.send(n * n).await.expect("the consumer has gone");
        }
    });
    let mut sum = 0;
    while let Ok(square) = squares.recv().await {
        sum += square;
    }
    producer.await.expect("the producer panicked");
    sum
}
