// Command plugin is out_klogtrace.so, the Fluent Bit output plugin. This file
// is its C interface, and the only one that knows the FLB_* codes.
package main

import "C"

import (
	"unsafe"

	"github.com/fluent/fluent-bit-go/output"

	"github.com/klogtrace/klogtrace/internal/agent"
)

var codes = map[agent.Result]C.int{
	agent.Done:    output.FLB_OK,
	agent.Retry:   output.FLB_RETRY,
	agent.Damaged: output.FLB_ERROR,
}

//export FLBPluginRegister
func FLBPluginRegister(def unsafe.Pointer) C.int {
	return C.int(output.FLBPluginRegister(def, "klogtrace", "Kubernetes klog lines and Trace blocks as structured events"))
}

//export FLBPluginInit
func FLBPluginInit(plugin unsafe.Pointer) C.int {
	// The pointer is shared by all instances, so every key is read now.
	slot := start(func(key string) string { return output.FLBPluginConfigKey(plugin, key) })
	if slot == nil {
		return output.FLB_ERROR
	}
	output.FLBPluginSetContext(plugin, slot)
	return output.FLB_OK
}

//export FLBPluginFlushCtx
func FLBPluginFlushCtx(ctx, data unsafe.Pointer, length C.int, tag *C.char) C.int {
	return codes[slotOf(ctx).flush(C.GoString(tag), hostBytes(data, length))]
}

//export FLBPluginFlush
func FLBPluginFlush(data unsafe.Pointer, length C.int, tag *C.char) C.int {
	return codes[onlySlot().flush(C.GoString(tag), hostBytes(data, length))]
}

// FLBPluginExitCtx can come with NULL after a rejected reload, while the real instance runs on.
//
//export FLBPluginExitCtx
func FLBPluginExitCtx(ctx unsafe.Pointer) C.int {
	slotOf(ctx).stop()
	return output.FLB_OK
}

//export FLBPluginExit
func FLBPluginExit() C.int {
	for _, slot := range runningSlots() {
		slot.stop()
	}
	return output.FLB_OK
}

func slotOf(ctx unsafe.Pointer) *slot {
	found, _ := output.FLBPluginGetContext(ctx).(*slot)
	return found
}

// hostBytes is valid until the flush returns.
func hostBytes(data unsafe.Pointer, length C.int) []byte {
	if data == nil || length <= 0 {
		return nil
	}
	return unsafe.Slice((*byte)(data), length)
}

func main() {}
