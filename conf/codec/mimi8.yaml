defaults: [mimi, _self_]
codebooks: 8
