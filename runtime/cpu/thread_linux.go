package cpu

import "syscall"

func threadID() (id int, known bool) { return syscall.Gettid(), true }
