{
	echo tile,unroll,time_ms,status
	for tile in {1..12}; do for unroll in {1..8}; do echo "$tile,$unroll,$(((tile - 5) ** 2 + unroll)),ok"; done; done
} >space.csv
