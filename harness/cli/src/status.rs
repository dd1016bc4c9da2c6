/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Findings = 1,
    BadInput = 2,
    LimitReached = 3,
}
