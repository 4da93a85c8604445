defaults: [mimi, _self_]
codebooks: 4
