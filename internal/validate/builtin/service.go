package builtin

import (
	"context"
	"fmt"
	"net"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
	"k8s.io/kubernetes/pkg/registry/core/service/portallocator"
	servicestorage "k8s.io/kubernetes/pkg/registry/core/service/storage"
)

// The node ports of a cluster that does not set --service-node-port-range.
const (
	firstNodePort = 30000
	lastNodePort  = 32767
)

// services is the REST layer of Services, which fills in addresses and ports
// before the strategy sees them. It has no storage and only makes dry runs.
type services = servicestorage.REST

func newServices() (*services, error) {
	ports, err := portallocator.NewInMemory(utilnet.PortRange{Base: 1, Size: 65535})
	if err != nil {
		return nil, err
	}
	options := generic.RESTOptions{ResourcePrefix: "services", StorageConfig: &storagebackend.ConfigForResource{}, Decorator: noStorage}
	addresses := map[core.IPFamily]ipallocator.Interface{
		core.IPv4Protocol: anyAddress{next: net.ParseIP("192.0.2.1")},
		core.IPv6Protocol: anyAddress{next: net.ParseIP("2001:db8::1")},
	}
	layer, _, _, err := servicestorage.NewREST(options, core.IPv4Protocol, addresses, ports, nil, nil, nil)
	return layer, err
}

func noStorage(*storagebackend.ConfigForResource, string, func(runtime.Object) (string, error), func() runtime.Object, func() runtime.Object,
	storage.AttrFunc, storage.IndexerFuncs, *cache.Indexers) (storage.Interface, factory.DestroyFunc, error) {
	return nil, func() {}, nil
}

// anyAddress grants every address, since the range is a flag of the cluster.
type anyAddress struct {
	ipallocator.Interface
	next net.IP
}

func (a anyAddress) DryRun() ipallocator.Interface { return a }
func (a anyAddress) AllocateNext() (net.IP, error) { return a.next, nil }
func (anyAddress) Allocate(net.IP) error           { return nil }

// beginService starts a Service's create or, given the stored one, its update. It does nothing to other kinds.
func (s *Server) beginService(ctx context.Context, object, stored runtime.Object) (warnings []string, refusals field.ErrorList) {
	service, isService := object.(*core.Service)
	if !isService {
		return nil, nil
	}
	for i, port := range service.Spec.Ports {
		if port.NodePort != 0 && (port.NodePort < firstNodePort || port.NodePort > lastNodePort) {
			warnings = append(warnings, fmt.Sprintf("spec.ports[%d].nodePort: clusters refuse a node port outside %d-%d unless their range was changed", i, firstNodePort, lastNodePort))
		}
	}
	layer, err := s.services()
	dryRun := []string{metav1.DryRunAll}
	switch {
	case err != nil:
	case stored == nil:
		_, err = layer.BeginCreate(ctx, service, &metav1.CreateOptions{DryRun: dryRun})
	default:
		_, err = layer.BeginUpdate(ctx, service, stored, &metav1.UpdateOptions{DryRun: dryRun})
	}
	if err != nil {
		return nil, refusalOf(err)
	}
	return warnings, nil
}
