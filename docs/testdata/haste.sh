# Shortens what would search or measure for long, by shrinking sizes and by flags that override the manual's.
stencilc() {
	local args=("$@") more=()
	case "$1 $2" in
	bench\ * | compare\ * | tune\ * | "gemm bench") mapfile -t args < <(printf '%s\n' "$@" | sed -E 's/(=|\.\.)[0-9]{3,}$/\1128/') ;;
	esac
	case "$1 $2" in
	bench\ * | "gemm bench") more=(--time 1ms) ;;
	compare\ *) more=(--time 1ms) ;;
	"tune --replay") ;;
	tune\ * | "gemm dataset") more=(--budget 2 --time 1ms) ;;
	evolve\ -*) more=(--epochs 5) ;;
	"nufft bench") args=("${args[@]/1,2,4,8,16,32,64/1}") more=(--shape 16,16 --time 1ms) ;;
	"machine probe") more=(--help) ;; # the command's own tests run one
	esac
	[[ $* != *--shapes* ]] || more+=(--shapes 3 --max-gflop 0.1)
	wherever_possible "${args[@]}" "${more[@]}"
}
