package opencl

import "unsafe"

// Pin implements [driver.Pinner]. A GPU's driver pins the buffers that it allocates on the host.
func (d *device) Pin(bytes int) (cells []byte, free func()) {
	if d.info.Hardware.Processor {
		return nil, nil
	}
	buffer, err := create(d.CreateBuffer, d.context, memReadWrite|memAllocHostPtr, uintptr(bytes), 0)
	if err != nil {
		return nil, nil
	}
	start, err := create(d.EnqueueMapBuffer, d.queue, buffer, blocking, mapRead|mapWrite, 0, uintptr(bytes), 0, 0, 0)
	if err != nil {
		d.ReleaseMemObject.Call(buffer)
		return nil, nil
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&start)), bytes), func() {
		d.EnqueueUnmapMemObject.Call(d.queue, buffer, start, 0, 0, 0)
		d.Finish.Call(d.queue)
		d.ReleaseMemObject.Call(buffer)
	}
}
