# All audio below a folder. The other corpora change only what differs from this.
name: folder
domain: speech  # speech, music, sound or general: it chooses the default metrics
path: null
split: null  # a folder below `path`, a value in the table's `split` column, or a split on the hub
clips: null  # at most this many, chosen by `seed`
table: null  # a labels CSV below `path`
transcripts: false  # whether it has LibriSpeech's *.trans.txt files
file: null  # these five name columns; null takes one with a usual name
label: null
fold: null
group: null  # the speaker or instrument, which a probe's split keeps on one side
text: null
from_name: {}  # for label, group or fold: a pattern whose first part in parentheses takes it from the file's name
hub: null  # the data set that is fetched when there is no `path`
hub_split: test
hub_splits: {}  # the hub's names for splits
