/// Doubles the steps once for each star.
macro_rules! doubled {
    ([] $($steps:tt)*) => {
        dnn_runtime::network! { struct Net<1 $($steps)* => linear 1>; }
    };
    ([* $($stars:tt)*] $($steps:tt)*) => {
        doubled! { [$($stars)*] $($steps)* $($steps)* }
    };
}

doubled! { [* * * * * * * * * *] => relu 1 }

fn main() {}
