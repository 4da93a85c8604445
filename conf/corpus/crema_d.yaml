defaults: [folder, _self_]
name: crema_d
hub: confit/cremad-parquet
table: meta/crema_d_test.csv
label: emotion
from_name: {group: '(\d{4})_'}
