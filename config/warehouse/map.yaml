# Made by fibril_sim map at a height of 0.170 m.
image: "map.pgm"
mode: trinary
resolution: 0.05
origin: [-6.6, -4.6, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
