//go:build !linux

package atomicfile

import "os"

func reserve(*os.File, int64, int64) {}

func startSync(*os.File, int64, int64) {}
