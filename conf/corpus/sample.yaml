# 36 short model-written questions in three synthesized voices, labelled by their first word. For trying things out.
defaults: [folder, _self_]
name: sample
table: labels.csv
