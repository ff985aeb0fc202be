PREFIX ?= /usr/local
# go.mod keeps the benchmarks out of ./...
ALL_PACKAGES := ./... ./cmd/internal/bench ./cmd/internal/bench/choosing
KUBELAB := testdata/kubelab/kubelab
RACE = $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
# One package at a time: the lab needs all the CPU that a small machine has.
E2E := go test -tags e2e -count 1 -p 1
E2E_PACKAGES := ./modules/ssh/... ./modules/internal/realhost ./modules/host ./states/internal/gatestate ./states/internal/backupstate ./cmd/orchd/internal/notify ./cmd/orchd/internal/server
LAB_PACKAGES := ./cmd/orchd/e2e/...

.PHONY: build demo test simulate lint lab e2e e2e-short dist install

build:
	go build -o bin/ ./cmd/orchd ./cmd/orchd-sandbox

demo: build
	bin/orchd-sandbox -- bin/orchd run orch/update.yaml --yes

.PHONY: demo-serve
demo-serve: build
	@cmd/orchd-sandbox/demo-serve.sh bin

# The tests of whole commands mostly wait. Under the race detector they take a quarter of an hour, so `make e2e` runs them so.
WHOLE := ./cmd/orchd ./cmd/orchd/internal/server
test:
	go test $(RACE) $$(go list ./... | grep -vx -e orchd/cmd/orchd -e orchd/cmd/orchd/internal/server)
	go test $(RACE) -run TestCallsOnOneRunnerOverlap ./cmd/orchd
	go test -timeout 20m -parallel 6 $(WHOLE)

simulate:
	go test ./engine/internal/sched -run RandomPlans -timeout 0 -simulations 1000000

FUZZTIME ?= 2m

# go test fuzzes one target at a time.
.PHONY: fuzz
fuzz:
	@git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		echo "$$file: $$target"; \
		go test "./$$(dirname "$$file")" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 5s || exit; \
	done

.PHONY: generate
generate:
	go test ./cmd/orchd/internal/reference -run TestTheDocsHaveNotDrifted -update

# Only at a release: from then on, `make test` holds the code to what it offers now.
.PHONY: promise
promise:
	go test ./cmd/internal/promise ./cmd/orchd/internal/cli ./cmd/orchd-sandbox -run TestReleased -record-promise

lint:
	go vet -tags e2e $(ALL_PACKAGES)
	golangci-lint run $(ALL_PACKAGES)

lab:
	$(KUBELAB) ensure 3 3 1

e2e:
	go test $(RACE) -timeout 40m $(WHOLE)
	$(E2E) -timeout 1h $(E2E_PACKAGES)
	$(KUBELAB) ensure 3 3 1
	$(E2E) -timeout 5h $(LAB_PACKAGES)

# What needs no lab comes first, while the CPU is free.
e2e-short:
	$(E2E) -timeout 15m -short $(E2E_PACKAGES)
	$(KUBELAB) ensure 3 3 1
	$(E2E) -timeout 20m -short $(LAB_PACKAGES)

# The dot keeps `go` out of the folder.
OWN_ANSIBLE := bin/.ansible/bin/ansible-playbook
ANSIBLE ?= $(if $(shell command -v micromamba),$(OWN_ANSIBLE))

$(OWN_ANSIBLE):
	micromamba create -q -y -p "$(CURDIR)/bin/.ansible" -c conda-forge ansible-core=2.20

FIRST_RELEASE := bin/.release/orchd

$(FIRST_RELEASE):
	mkdir -p $(@D)/source
	git archive 53820a5 | tar -x -C $(@D)/source
	cd $(@D)/source && go build -o ../orchd ./cmd/orchd

# docs/performance.md names the ROWS.
.PHONY: bench
bench: build $(ANSIBLE) $(FIRST_RELEASE)
	go run ./cmd/internal/bench -ansible "$(ANSIBLE)" -release $(FIRST_RELEASE) $(ROWS)

.PHONY: bench-choosing
bench-choosing: build
	go run ./cmd/internal/bench/choosing -orchd bin/orchd

dist:
	cmd/orchd/packaging/dist.sh

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/orchd bin/orchd-sandbox "$(DESTDIR)$(PREFIX)/bin"
