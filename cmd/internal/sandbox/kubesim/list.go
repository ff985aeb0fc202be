package kubesim

import (
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// pageLife is how long a continue token can be used.
const pageLife = time.Minute

// A listing is a list of any kind.
type listing struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []object `json:"items"`
}

// DeepCopyObject shares the items, which nobody modifies.
func (l *listing) DeepCopyObject() runtime.Object {
	return &listing{l.TypeMeta, *l.DeepCopy(), slices.Clone(l.Items)}
}

// pages keeps what is left of each paged list, so that all its pages show the same moment.
type pages struct {
	rest   map[string]listing
	issued int
}

func (c *Cluster) list(r *request) (runtime.Object, error) {
	limit, err := r.number("limit")
	if err != nil {
		return nil, err
	}
	page, err := c.unread(r)
	if err != nil {
		return nil, err
	}
	if limit > 0 && uint64(len(page.Items)) > limit {
		c.pages.issued++
		token := strconv.Itoa(c.pages.issued)
		c.pages.rest[token] = listing{page.TypeMeta, page.ListMeta, page.Items[limit:]}
		c.after(pageLife, func() { delete(c.pages.rest, token) })
		page.Items, page.Continue = page.Items[:limit], token
	}
	return &page, nil
}

// unread returns all of the list that the client has not had yet.
func (c *Cluster) unread(r *request) (listing, error) {
	if token := r.params.Get("continue"); token != "" {
		rest, ok := c.pages.rest[token]
		if !ok {
			return listing{}, apierrors.NewResourceExpired("the continue token is too old")
		}
		return rest, nil
	}
	q, err := parseQuery(r.table, r.key.namespace, r.params)
	if err != nil {
		return listing{}, err
	}
	if node, ok := q.fields.RequiresExactMatch("spec.nodeName"); ok {
		c.podsListed(node)
	}
	return listing{
		TypeMeta: metav1.TypeMeta{APIVersion: r.table.kind.GroupVersion().String(), Kind: r.table.kind.Kind + "List"},
		ListMeta: metav1.ListMeta{ResourceVersion: strconv.FormatUint(c.revision, 10)},
		Items:    q.run(r.table),
	}, nil
}
