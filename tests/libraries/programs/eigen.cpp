// Eigen, whose matrices of dynamic size are in memory from malloc.

#include <cstdlib>
#include <eigen3/Eigen/Core>
#include <vector>

#include "program.hpp"

namespace suite {
namespace {

PROGRAM(eigen_markov_chain, hazard_free) {
  Eigen::Matrix3d moves;
  moves << 0.9, 0.2, 0.1, 0.05, 0.7, 0.3, 0.05, 0.1, 0.6;
  Eigen::Vector3d shares = Eigen::Vector3d::UnitX();
  for (int round = 0; round < rounds; ++round) {
    shares = moves * shares;
    yield();
  }
  return text(shares.x(), shares.norm());
}

PROGRAM(eigen_particles, hazard_free) {
  std::vector<Eigen::Vector4f> particles(50, Eigen::Vector4f::Ones());
  for (int round = 0; round < rounds; ++round) {
    for (auto& particle : particles) particle += 0.1F * particle.normalized();
    yield();
  }
  return text(particles.back().sum());
}

PROGRAM(eigen_map_over_vector, hazard_free) {
  std::vector<double> storage(64, 1.5);
  Eigen::Map<Eigen::VectorXd> weights{storage.data(), 64};
  for (int round = 0; round < rounds; ++round) {
    {
      const Eigen::VectorXd gradient = weights - Eigen::VectorXd::LinSpaced(64, 0, 1);
      weights -= 0.25 * gradient;
    }
    yield();
  }
  return text(weights.sum());
}

PROGRAM(eigen_power_iteration, outside_state) {
  const Eigen::MatrixXd matrix = Eigen::MatrixXd::Constant(12, 12, 0.5);
  Eigen::VectorXd vector = Eigen::VectorXd::LinSpaced(12, 1, 2);
  for (int round = 0; round < rounds; ++round) {
    vector = matrix * vector;
    yield();
  }
  return text(vector.sum());
}

// Random() calls rand().
PROGRAM(eigen_random_search, outside_state) {
  double sum = 0;
  for (int round = 0; round < rounds; ++round) {
    sum += Eigen::Vector3d::Random().squaredNorm();
    yield();
  }
  return text(sum);
}

}  // namespace
}  // namespace suite
