// Package observe turns events into observations: small values that own their
// memory. It is the only part of the diagnosis that reads the text of a log.
package observe

import "cmp"

// A Role is the part that a program plays in a control plane.
type Role string

// The roles. A log that nothing tells apart has the role Unknown.
const (
	APIServer         Role = "apiserver"
	Etcd              Role = "etcd"
	Datastore         Role = "datastore"
	ControllerManager Role = "controller_manager"
	Scheduler         Role = "scheduler"
	Kubelet           Role = "kubelet"
	OtherClient       Role = "client"
	Unknown           Role = "unknown"
)

// A Client is who made a request.
type Client struct {
	Component string `json:"component"`
	User      string `json:"user,omitempty"`
	IP        string `json:"client_ip,omitempty"`
}

// Name returns the most telling of the three.
func (c Client) Name() string { return cmp.Or(c.Component, c.User, c.IP) }
