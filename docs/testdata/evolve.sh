arrays 'rows=np.uint8(random(5, 3) < 0.5)'
{
	echo a,b,c,output
	for a in 0 1; do for b in 0 1; do for c in 0 1; do echo "$a,$b,$c,$(((a * b + c) % 2))"; done; done; done
} >truth.csv
