graph [
  label "A made-up network"
  node [ id 0 label "Oslo" Longitude 10.75 Latitude 59.91 ]
  node [ id 1 label "Stockholm" Longitude 18.07 Latitude 59.33 ]
  node [ id 2 label "Copenhagen" Longitude 12.57 Latitude 55.68 ]
  node [ id 3 label "Helsinki" Longitude 24.94 Latitude 60.17 ]
  node [ id 4 label "Hamburg" Longitude 9.99 Latitude 53.55 ]
  edge [ source 0 target 1 LinkSpeedRaw 100000000 ]
  edge [ source 0 target 2 LinkSpeedRaw 50000000 ]
  edge [ source 1 target 2 LinkSpeedRaw 100000000 ]
  edge [ source 1 target 3 LinkSpeedRaw 50000000 ]
  edge [ source 2 target 4 LinkSpeedRaw 100000000 ]
]
